"""Compares the kinds of bottleneck, over datasets and seeds."""

import shutil
from itertools import product

from visaudit.audits.leakage_variants import FAMILIES, Comparison
from visaudit.data.prepared import read_image_set
from visaudit.pipeline.run import Run
from visaudit.progress import progress_bar
from visaudit.store.cache import content_key
from visaudit.store.formats import VARIANTS


def leakage_variants(run: Run) -> None:
    params, unfinished = run.params.leakage, run.log("leakage_variants")
    network, seeds = run.located(params.bottleneck), range(run.params.seed, run.params.seed + params.variants.seeds)
    models, sources = [], {}
    with progress_bar("Comparing bottlenecks", len(params.datasets) * len(seeds) * len(FAMILIES), "runs") as bar:
        for name in params.datasets:
            images = read_image_set(run.dataset_file("leakage", name))
            sources[name] = images.describe(name)
            comparison = Comparison(images, network, params.variants, params.variants.frozen, params.study)
            for seed, family in product(seeds, FAMILIES):
                # Kept as each finishes, under all that decides it, so that a killed stage repeats none.
                cell = unfinished / content_key(sources[name], params.model_dump_json(), str(seed), family[0])[:16]
                done, state = cell.with_suffix(".json"), cell.with_suffix(".safetensors")
                if not done.exists():
                    VARIANTS.write_json(done, {"models": comparison.run(family, seed, state)})
                state.unlink(missing_ok=True)
                models += [{"dataset": name, **model} for model in VARIANTS.read_json(done)["models"]]
                bar.update()
    about = {"sources": sources, "backbone": network.model, "frozen": params.variants.frozen, "seeds": len(seeds)}
    with run.output("leakage_variants") as out:
        VARIANTS.write_json(out / "variants.json", about | {"models": models})
    shutil.rmtree(unfinished)
