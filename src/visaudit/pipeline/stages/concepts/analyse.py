"""Tests the concept explanations of each case's classifier."""

from functools import partial
from pathlib import Path

from visaudit.data.prepared import read_image_set
from visaudit.models.classifiers import load_classifier
from visaudit.pipeline.run import Run
from visaudit.pipeline.tasks import CachedTask, copy_files, run_tasks
from visaudit.studies.concepts.case import run_case
from visaudit.studies.concepts.settings import ConceptsCase


def concepts(run: Run) -> None:
    cells = run_tasks(run, "concepts", concepts_tasks(run))
    with run.output("concepts") as out:
        for name, folder in cells.items():
            copy_files(folder, out / name)


def concepts_tasks(run: Run) -> list[CachedTask]:
    encoder, seed = run.params.encoder, run.params.seed

    def files(case: ConceptsCase) -> list[Path]:
        classifier = run.results / "train_concepts" / f"{case.classifier}.safetensors"
        return [classifier, *(run.dataset_file("concepts", name) for name in case.probes)]

    def work(case: ConceptsCase, out: Path) -> None:
        classifier, *sets = files(case)
        probes = dict(zip(case.probes, map(read_image_set, sets), strict=True))
        run_case(case, load_classifier(classifier), probes, encoder.model, encoder.image_size, out, seed)

    return [
        CachedTask(name, [case, encoder, seed], files(case), partial(work, case))
        for name, case in run.params.concepts.cases.items()
        if all(file.exists() for file in files(case))
    ]
