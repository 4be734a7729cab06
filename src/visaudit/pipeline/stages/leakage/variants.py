"""Compares the kinds of bottleneck, over datasets and seeds."""

from functools import lru_cache, partial
from itertools import product
from pathlib import Path

from visaudit.data.prepared import read_image_set
from visaudit.models.settings import NetworkSettings, Variant
from visaudit.pipeline.run import Run
from visaudit.pipeline.tasks import CachedTask, run_tasks
from visaudit.store.cache import content_key
from visaudit.store.formats import VARIANTS
from visaudit.studies.leakage.variants import FAMILIES, Comparison


def leakage_variants(run: Run) -> None:
    params, cells = run.params.leakage, run_tasks(run, "leakage_variants", leakage_variants_tasks(run))
    parts = [VARIANTS.read_json(folder / "variants.json") for folder in cells.values()]
    content = {
        "sources": {name: source for part in parts for name, source in part["sources"].items()},
        "backbone": params.bottleneck.model,
        "frozen": params.variants.frozen,
        "seeds": params.variants.seeds,
        "models": [model for part in parts for model in part["models"]],
    }
    with run.output("leakage_variants") as out:
        VARIANTS.write_json(out / "variants.json", content)


def leakage_variants_tasks(run: Run) -> list[CachedTask]:
    params = run.params.leakage
    # Without the number of seeds, so that one more seed repeats none of the others.
    decided_by = [
        params.bottleneck.model_dump_json(include=set(NetworkSettings.model_fields)),
        params.variants.model_dump_json(exclude={"seeds"}),
        params.study.model_dump_json(),
    ]
    images = lru_cache(maxsize=1)(lambda name: read_image_set(run.dataset_file("leakage", name)))

    def work(name: str, seed: int, family: tuple[Variant, ...], out: Path) -> None:
        source, network = images(name).describe(name), run.located(params.bottleneck)
        comparison = Comparison(images(name), network, params.variants, params.variants.frozen, params.study)
        # Outside the cell's folder, which a kill discards, and under all that decides it.
        key = content_key(source, *decided_by, str(seed), family[0])[:16]
        state = run.log("leakage_variants") / f"{key}.safetensors"
        models = [{"dataset": name, **model} for model in comparison.run(family, seed, state)]
        VARIANTS.write_json(out / "variants.json", {"sources": {name: source}, "models": models})
        state.unlink(missing_ok=True)

    seeds = range(run.params.seed, run.params.seed + params.variants.seeds)
    return [
        CachedTask(
            f"{name} {family[0]} {seed}",
            decided_by,
            [run.dataset_file("leakage", name), *run.weight_files(params.bottleneck)],
            partial(work, name, seed, family),
        )
        for name, seed, family in product(params.datasets, seeds, FAMILIES)
    ]
