"""Sets the agent on the benchmark's systems, and on a real detector and image–text model."""

from visaudit.audits.reliance import Setup
from visaudit.audits.reliance_bench import Bench
from visaudit.data.prepared import read_image_set
from visaudit.data.systems import benchmark_systems
from visaudit.data.words import builtin_phrases
from visaudit.pipeline.run import Run


def reliance_systems(run: Run) -> None:
    params, encoder = run.params.reliance.systems, run.params.encoder
    with run.output("reliance_systems") as out:
        if params is None:
            return
        collections = {name: read_image_set(run.dataset_file("reliance", name)) for name in params.photos}
        log, words = run.log("reliance_systems"), builtin_phrases()
        setup = Setup(log, words, params.agent, params.parts, encoder.model, encoder.image_size, run.params.seed)
        bench = Bench(setup, params.detector, params.benchmark, list(collections.values()), out / "runs")
        bench.run_systems(benchmark_systems())
        for concept in params.real_subjects:
            bench.run_real("detector", concept, params.clip)
            bench.run_real("image-text", concept, params.clip)
        bench.write(out, "; ".join(images.describe(name) for name, images in collections.items()))
