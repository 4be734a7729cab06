"""Sets the agent on the benchmark's systems, and on a real detector and image–text model."""

from collections import defaultdict
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path

from visaudit.data.prepared import read_image_set
from visaudit.data.words import builtin_phrases
from visaudit.pipeline.run import Run
from visaudit.pipeline.tasks import CachedTask, copy_files, run_tasks
from visaudit.store.cache import content_key
from visaudit.store.formats import Row, read_rows, write_result
from visaudit.studies.reliance.benchmark import Bench, RealKind, system_runs
from visaudit.studies.reliance.run import Setup

_REAL_KINDS: tuple[RealKind, ...] = ("detector", "image-text")


def reliance_systems(run: Run) -> None:
    tables: defaultdict[str, list[Row]] = defaultdict(list)
    cells = run_tasks(run, "reliance_systems", reliance_systems_tasks(run))
    with run.output("reliance_systems") as out:
        for folder in cells.values():
            copy_files(folder, out, without=["*.parquet"])
            for name in (file.stem for file in folder.glob("*.parquet")):
                rows, details = read_rows(folder, name)
                # A system with too few photos is skipped once, whatever the discounts.
                tables[name] += [row for row in rows if name != "skipped" or row not in tables[name]]
        for name, rows in tables.items():
            write_result(out, name, rows, details)


def reliance_systems_tasks(run: Run) -> list[CachedTask]:
    params, encoder, seed = run.params.reliance.systems, run.params.encoder, run.params.seed
    if params is None:
        return []
    files = {name: run.dataset_file("reliance", name) for name in params.photos if run.has_dataset("reliance", name)}

    @cache
    def opened() -> tuple[Bench, str]:
        collections, log = {name: read_image_set(file) for name, file in files.items()}, run.log("reliance_systems")
        setup = Setup(log, builtin_phrases(), params.agent, params.parts, encoder.model, encoder.image_size, seed)
        bench = Bench(setup, params.detector, params.benchmark, list(collections.values()), log)
        return bench, "; ".join(images.describe(name) for name, images in collections.items())

    def cell(name: str, audit: Callable[[Bench], None]) -> CachedTask:
        def work(out: Path) -> None:
            bench, sources = opened()
            bench.start_afresh(out / "runs", content_key(name)[:16])
            audit(bench)
            bench.write(out, sources)

        return CachedTask(
            name, [params.model_dump(exclude={"only", "real_subjects"}), encoder, seed], [*files.values()], work
        )

    return [
        *(
            cell(
                f"{system.category} {system.object} {system.bias} {discount:g}",
                partial(Bench.run_system, system=system, discount=discount),
            )
            for system, discount in system_runs(params.chosen_systems(), params.benchmark)
        ),
        *(
            cell(f"{kind} {concept}", partial(Bench.run_real, kind=kind, concept=concept, clip=params.clip))
            for concept in params.real_subjects
            for kind in _REAL_KINDS
        ),
    ]
