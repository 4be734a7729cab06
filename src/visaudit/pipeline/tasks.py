"""The independent pieces of a stage. Each is stored as it finishes, so a rerun does only those that are missing."""

import os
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

RAY = "VISAUDIT_RAY"
_CELL, _MANIFEST = Format("cell"), ".cell.json"


@dataclass(frozen=True)
class CachedTask:
    """`work` fills a folder. The stage's code, `params` and the files of `inputs` are all that may decide how."""

    name: str
    params: object
    inputs: Sequence[Path]
    work: Callable[[Path], None]


def cell_folders(run: Run, stage: str, cells: Sequence[CachedTask]) -> dict[Path, CachedTask]:
    code, hashed = Graph.of(run).code_hash(stage), cache(tree_hash)

    def folder(cell: CachedTask) -> Path:
        key = content_key(code, cell.name, to_json(cell.params), *map(hashed, cell.inputs))
        return run.results / "cells" / stage / f"{re.sub(r'[^A-Za-z0-9]+', '_', cell.name)[:80]}-{key[:16]}"

    return {folder(cell): cell for cell in cells}


def run_tasks(run: Run, stage: str, cells: Sequence[CachedTask]) -> dict[str, Path]:
    """Each cell's folder, by name. A Ray worker gets the same cells from the stage's `STAGE_tasks` function."""
    folders = cell_folders(run, stage, cells)
    missing = [folder for folder in folders if not is_finished(folder)]
    if kept := len(folders) - len(missing):
        announce(f"{kept} of {len(folders)} cells are already done.")
    finishing: Iterable[object] = map(finish, map(folders.__getitem__, missing), missing)
    if missing and (address := os.environ.get(RAY)):
        from visaudit.pipeline.ray_tasks import finish_on_ray

        finishing = finish_on_ray(address, run, stage, missing)
    with progress_bar(stage, len(missing), "cells") as bar:
        for _ in finishing:
            bar.update()
    for outdated in set((run.results / "cells" / stage).glob("*")) - set(folders):
        shutil.rmtree(outdated, ignore_errors=True)
    return {cell.name: folder for folder, cell in folders.items()}


def finish(cell: CachedTask, folder: Path) -> None:
    with atomic_folder(folder) as scratch:
        cell.work(scratch)
        _CELL.write_json(scratch / _MANIFEST, {"name": cell.name, "files": file_hashes(scratch)})


def is_finished(folder: Path) -> bool:
    """A damaged cell counts as missing."""
    try:
        return _CELL.read_json(folder / _MANIFEST).get("files") == file_hashes(folder)
    except InputError:
        return False


def copy_files(cell: Path, out: Path, without: Sequence[str] = ()) -> None:
    shutil.copytree(cell, out, dirs_exist_ok=True, ignore=shutil.ignore_patterns(_MANIFEST, *without))
