"""Tests the concept explanations of each case's classifier."""

from functools import partial
from pathlib import Path

from visaudit.audits.concepts.case import run_case
from visaudit.concepts.settings import ConceptsCase
from visaudit.data.prepared import read_image_set
from visaudit.models.classifiers import load_classifier
from visaudit.pipeline.cells import Cell, copy_files, run_cells
from visaudit.pipeline.run import Run


def concepts(run: Run) -> None:
    cells = run_cells(run, "concepts", concepts_cells(run))
    with run.output("concepts") as out:
        for name, folder in cells.items():
            copy_files(folder, out / name)


def concepts_cells(run: Run) -> list[Cell]:
    encoder, seed = run.params.encoder, run.params.seed

    def files(case: ConceptsCase) -> list[Path]:
        classifier = run.results / "train_concepts" / f"{case.classifier}.safetensors"
        return [classifier, *(run.dataset_file("concepts", name) for name in case.probes)]

    def work(case: ConceptsCase, out: Path) -> None:
        classifier, *sets = files(case)
        probes = dict(zip(case.probes, map(read_image_set, sets), strict=True))
        run_case(case, *load_classifier(classifier), probes, encoder.model, encoder.image_size, out, seed)

    return [
        Cell(name, [case, encoder, seed], files(case), partial(work, case))
        for name, case in run.params.concepts.cases.items()
        if all(file.exists() for file in files(case))
    ]
