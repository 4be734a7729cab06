"""Compares the kinds of bottleneck, over datasets and seeds."""

from dataclasses import replace
from functools import lru_cache, partial
from itertools import product
from pathlib import Path

from visaudit.data.prepared import read_image_set
from visaudit.models.settings import NetworkSettings, Variant
from visaudit.pipeline.run import Run
from visaudit.pipeline.stages.leakage import LeakageParams
from visaudit.pipeline.tasks import CachedTask, resume_path, run_tasks
from visaudit.store.files import tree_hash
from visaudit.studies.leakage.result import VariantsResult
from visaudit.studies.leakage.settings import FAMILIES
from visaudit.studies.leakage.variants import VariantComparison


def leakage_variants(run: Run) -> None:
    """Join the tasks' runs into one result."""
    folders = run_tasks(run, "leakage_variants", leakage_variants_tasks(run)).values()
    parts = [VariantsResult.load(folder) for folder in folders]
    sources = {name: source for part in parts for name, source in part.sources.items()}
    runs = tuple(variant_run for part in parts for variant_run in part.runs)
    with run.output("leakage_variants") as out:
        replace(parts[0], sources=sources, seeds=run.params.section(LeakageParams).variants.seeds, runs=runs).save(out)


def leakage_variants_tasks(run: Run) -> list[CachedTask]:
    """Return a task for each dataset, seed and family of variants."""
    params = run.params.section(LeakageParams)
    # The number of seeds is left out, so that adding a seed repeats none of the others.
    decided_by = [
        params.bottleneck.model_dump_json(include=set(NetworkSettings.model_fields)),
        params.variants.model_dump_json(exclude={"seeds"}),
        params.study.model_dump_json(),
    ]
    images = lru_cache(maxsize=1)(lambda name: read_image_set(run.dataset_file("leakage", name)))

    def inputs(name: str) -> list[Path]:
        return [run.dataset_file("leakage", name), *run.weight_files(params.bottleneck)]

    def work(name: str, seed: int, family: tuple[Variant, ...], out: Path) -> None:
        network = run.located(params.bottleneck)
        comparison = VariantComparison(
            name, images(name), network, params.variants, params.variants.frozen, params.study
        )
        key = [*map(tree_hash, inputs(name)), *decided_by, str(seed), family[0]]
        state = resume_path(run, "leakage_variants", *key).with_suffix(".safetensors")
        comparison.run(family, seed, state).save(out)
        state.unlink(missing_ok=True)

    seeds = range(run.params.seed, run.params.seed + params.variants.seeds)
    return [
        CachedTask(
            f"{name} {family[0]} {seed}",
            decided_by,
            inputs(name),
            partial(work, name, seed, family),
        )
        for name, seed, family in product(params.datasets, seeds, FAMILIES)
    ]
