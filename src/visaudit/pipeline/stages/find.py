"""Runs each part of the FIND benchmark."""

from functools import partial
from pathlib import Path

from visaudit.audits.find.run import run_part
from visaudit.find.settings import FindPart
from visaudit.pipeline.cells import Cell, copy_files, run_cells
from visaudit.pipeline.run import Run
from visaudit.store.journal import Journal


def find(run: Run) -> None:
    cells = run_cells(run, "find", find_cells(run))
    with run.output("find") as out:
        for name, folder in cells.items():
            copy_files(folder, out / name)


def find_cells(run: Run) -> list[Cell]:
    records, seed = run.results / "data" / "find", run.params.seed

    def work(name: str, part: FindPart, out: Path) -> None:
        run_part(part, records, out, Journal(run.log("find") / name), seed)

    return [
        Cell(name, [part, seed], [records] * (part.source == "official"), partial(work, name, part))
        for name, part in run.params.find.parts.items()
    ]
