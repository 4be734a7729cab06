"""Tests the concept explanations of each case's classifier."""

from functools import lru_cache, partial
from pathlib import Path

from visaudit.data.prepared import read_image_set
from visaudit.models.classifiers import load_classifier
from visaudit.models.lazy_encoder import LazyEncoder
from visaudit.pipeline.run import Run
from visaudit.pipeline.stages.concepts import ConceptsParams
from visaudit.pipeline.tasks import CachedTask, copy_files, run_tasks
from visaudit.studies.concepts.run import run as run_concepts
from visaudit.studies.concepts.settings import ConceptsCase

# Consecutive cases share the encoder, which is loaded only if there is a direction to name.
_shared_encoder = lru_cache(maxsize=1)(LazyEncoder)


def concepts(run: Run) -> None:
    """Run the concepts study on each case, and gather the results."""
    folders = run_tasks(run, "concepts", concepts_tasks(run))
    with run.output("concepts") as out:
        for name, folder in folders.items():
            copy_files(folder, out / name)


def concepts_tasks(run: Run) -> list[CachedTask]:
    """Return a cached task for each case whose classifier and probe sets are there."""
    encoder, seed = run.params.encoder, run.params.seed

    def files(case: ConceptsCase) -> list[Path]:
        classifier = run.results / "train_concepts" / f"{case.classifier}.safetensors"
        return [classifier, *(run.dataset_file("concepts", name) for name in case.probes)]

    def work(case: ConceptsCase, out: Path) -> None:
        checkpoint, *sets = files(case)
        probes = dict(zip(case.probes, map(read_image_set, sets), strict=True))
        classifier = load_classifier(checkpoint)
        title = f"{case.classifier} ({classifier.name} at {classifier.preprocessing.size} px)"
        run_concepts(classifier, probes, _shared_encoder(encoder.model, encoder.image_size), case, seed, title).save(
            out
        )

    return [
        CachedTask(name, [case, encoder, seed], files(case), partial(work, case))
        for name, case in run.params.section(ConceptsParams).cases.items()
        if all(file.exists() for file in files(case))
    ]
