"""Runs each part of the FIND benchmark."""

from functools import partial
from pathlib import Path

from visaudit.pipeline.run import Run
from visaudit.pipeline.stages.find import FindParams
from visaudit.pipeline.tasks import CachedTask, copy_files, resume_path, run_tasks
from visaudit.store.journal import Journal
from visaudit.studies.find.run import run as run_part
from visaudit.studies.find.settings import FindPart


def find(run: Run) -> None:
    """Run each part of the benchmark, and gather the results."""
    folders = run_tasks(run, "find", find_tasks(run))
    with run.output("find") as out:
        for name, folder in folders.items():
            copy_files(folder, out / name)


def find_tasks(run: Run) -> list[CachedTask]:
    """Return a cached task for each part."""
    records, seed = run.results / "data" / "find", run.params.seed

    def work(name: str, part: FindPart, out: Path) -> None:
        # A model's replies outlast a change of code or pins, but the log of a plain search holds whole results.
        logs = run.log("find") if part.models else resume_path(run, "find")
        run_part(records, part, seed, Journal(logs / name)).save(out)

    return [
        CachedTask(name, [part, seed], [records] * (part.source == "official"), partial(work, name, part))
        for name, part in run.params.section(FindParams).parts.items()
    ]
