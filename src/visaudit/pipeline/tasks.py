"""The independent pieces of a stage. Each is stored as it finishes, so a rerun does only those that are missing."""

import re
import shutil
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from pydantic_core import to_json

from visaudit.errors import InputError
from visaudit.pipeline.graph import Graph
from visaudit.pipeline.run import Run
from visaudit.progress import announce, progress_bar
from visaudit.store.atomic import atomic_folder
from visaudit.store.cache import content_key
from visaudit.store.files import Format, file_hashes, tree_hash

# On disk a task is called a cell, and those names are released.
_FOLDER, _MANIFEST, _FORMAT = "cells", ".cell.json", Format("cell")


@dataclass(frozen=True)
class CachedTask:
    """A piece of `work` that fills a folder. Only the stage's code, `params` and the files of `inputs` decide how."""

    name: str
    params: object
    inputs: Sequence[Path]
    work: Callable[[Path], None]


def task_folders(run: Run, stage: str, tasks: Sequence[CachedTask]) -> dict[Path, CachedTask]:
    """Return each task under its folder, whose name holds a hash of all that decides the task's result."""
    code, hashed = Graph.of(run).code_hash(stage), cache(tree_hash)

    def folder(task: CachedTask) -> Path:
        key = content_key(code, task.name, to_json(task.params), *map(hashed, task.inputs))
        return run.results / _FOLDER / stage / f"{re.sub(r'[^A-Za-z0-9]+', '_', task.name)[:80]}-{key[:16]}"

    return {folder(task): task for task in tasks}


def run_tasks(run: Run, stage: str, tasks: Sequence[CachedTask]) -> dict[str, Path]:
    """Run the tasks that are not stored yet, and return every task's folder by the task's name.

    A Ray worker gets the same tasks from the stage's `STAGE_tasks` function.
    """
    folders = task_folders(run, stage, tasks)
    missing = [folder for folder in folders if not is_finished(folder)]
    if kept := len(folders) - len(missing):
        announce(f"{kept} of {len(folders)} tasks are already done.")
    finishing: Iterable[object] = map(finish, map(folders.__getitem__, missing), missing)
    if missing and run.executor:
        finishing = run.executor(run, stage, missing)
    with progress_bar(stage, len(missing), "tasks") as bar:
        for _ in finishing:
            bar.update()
    for outdated in set((run.results / _FOLDER / stage).glob("*")) - set(folders):
        shutil.rmtree(outdated, ignore_errors=True)
    return {task.name: folder for folder, task in folders.items()}


def finish(task: CachedTask, folder: Path) -> None:
    """Run a task, and store its files with a list of their hashes."""
    with atomic_folder(folder) as scratch:
        task.work(scratch)
        _FORMAT.write_json(scratch / _MANIFEST, {"name": task.name, "files": file_hashes(scratch)})


def is_finished(folder: Path) -> bool:
    """Return whether a task's folder is there and undamaged."""
    try:
        return _FORMAT.read_json(folder / _MANIFEST).get("files") == file_hashes(folder)
    except InputError:
        return False


def copy_files(folder: Path, out: Path, without: Sequence[str] = ()) -> None:
    """Copy a task's files into a stage's output, but for those that match a pattern in `without`."""
    shutil.copytree(folder, out, dirs_exist_ok=True, ignore=shutil.ignore_patterns(_MANIFEST, *without))


def resume_path(run: Run, stage: str, *decided_by: str) -> Path:
    """Return a place for unfinished work, which a kill leaves intact.

    Its name holds a hash of the stage's code and of `decided_by`, so that work never resumes after a change.
    """
    return run.log(stage) / content_key(Graph.of(run).code_hash(stage), *decided_by)[:16]
