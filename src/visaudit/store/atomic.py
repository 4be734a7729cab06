"""Writes that either finish or leave nothing behind."""

import os
import shutil
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from fnmatch import fnmatch
from pathlib import Path

from visaudit.errors import InputError
from visaudit.store.ownership import LISTING, make_room

# The content of a folder, held in memory: each file's bytes under its relative name, written with forward slashes.
Files = dict[str, bytes]
_SCRATCH = ".*.partial-*"


def _partial(path: Path) -> Path:
    return path.with_name(f".{path.name}.partial-{os.getpid()}")


def remove_scratch(folder: Path, depth: int = 5) -> None:
    """Clear what killed processes left behind. The caller makes sure that none is still writing there."""
    for scratch in [path for level in range(depth) for path in folder.glob("*/" * level + _SCRATCH)]:
        if scratch.is_dir():
            shutil.rmtree(scratch, ignore_errors=True)
        else:
            scratch.unlink(missing_ok=True)


@contextmanager
def atomic_file(path: Path) -> Iterator[Path]:
    """Yield a scratch path that replaces `path` once the block has succeeded."""
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = _partial(path)
    try:
        yield scratch
        with scratch.open("r+b") as written:
            os.fsync(written.fileno())
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)


@contextmanager
def atomic_folder(path: Path) -> Iterator[Path]:
    """Yield a scratch folder that replaces `path`, and all in it, once the block has succeeded.

    Only for folders that visaudit owns: a user's `--out` folder may hold other files.
    """
    scratch = _partial(path)
    shutil.rmtree(scratch, ignore_errors=True)
    scratch.mkdir(parents=True)
    try:
        yield scratch
        if path.exists():
            shutil.rmtree(path)
        scratch.replace(path)
    finally:
        shutil.rmtree(scratch, ignore_errors=True)


@contextmanager
def atomic_entries(folder: Path, outdates: Sequence[str] = ()) -> Iterator[Path]:
    """Yield a scratch folder whose files move into `folder` once the block has succeeded.

    `outdates` names files that an earlier run may have left, which are removed. None of the user's files is lost:
    see `ownership`.
    """
    home = _nearest_existing(folder)
    scratch = _partial(home / "visaudit")
    shutil.rmtree(scratch, ignore_errors=True)
    scratch.mkdir()
    try:
        yield scratch
        moves = {file: folder / file.relative_to(scratch) for file in scratch.rglob("*") if file.is_file()}
        for target in moves.values():
            if target.is_dir():
                raise InputError(f"cannot write {target}: a folder has that name. Choose another output folder")
            require_writable_folder(target.parent)
        # The scratch folder of `atomic_folder` holds nothing of the user's.
        if not any(fnmatch(part, _SCRATCH) for part in folder.parts):
            new = {file.relative_to(scratch).as_posix(): file for file in sorted(moves)}
            if listing := make_room(folder, new, outdates):
                (scratch / LISTING).write_bytes(listing)
                moves[scratch / LISTING] = folder / LISTING
        for file, target in moves.items():
            target.parent.mkdir(parents=True, exist_ok=True)
            file.replace(target)
    finally:
        shutil.rmtree(scratch, ignore_errors=True)


def write_file(path: Path, content: bytes) -> None:
    """Replace one file, or leave it as it was."""
    with atomic_file(path) as scratch:
        scratch.write_bytes(content)


def write_files(folder: Path, files: Mapping[str, bytes], outdates: Sequence[str] = ()) -> None:
    """Write all the files into a folder, or none. `outdates` names files of an earlier run, which are removed."""
    require_writable_folder(folder)
    with atomic_entries(folder, outdates) as scratch:
        for name, content in files.items():
            (scratch / name).parent.mkdir(parents=True, exist_ok=True)
            (scratch / name).write_bytes(content)


def below(folder: str, files: Mapping[str, bytes]) -> Files:
    """Return the same files, moved into a subfolder."""
    return {f"{folder}/{name}": content for name, content in files.items()}


def _nearest_existing(path: Path) -> Path:
    return next(place for place in (path.absolute(), *path.absolute().parents) if place.exists())


def require_writable_folder(path: Path) -> None:
    """Refuse an output folder before the work is done, without creating it."""
    existing = _nearest_existing(path)
    if not existing.is_dir():
        raise InputError(f"cannot write to {path}: {existing} is a file. Choose another output folder")
    if not os.access(existing, os.W_OK | os.X_OK):
        raise InputError(f"cannot write to {path}: no permission for {existing}. Choose another output folder")
