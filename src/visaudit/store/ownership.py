"""Tells the files that visaudit wrote in an output folder from the user's, which are never lost.

A file is visaudit's if it names one of visaudit's formats. Pages, figures and tables cannot, so their hashes are
listed in a hidden file beside them. One that has been edited since no longer matches, and so is the user's.
"""

import filecmp
import hashlib
import itertools
import mmap
import os
import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from visaudit.progress import announce

LISTING = ".visaudit-files"  # As `sha256sum` writes it.
_STAMP = re.compile(rb'\{\s*\\?"format\\?": \\?"visaudit\.')
_MARKS = {".html": rb"<title>(Audit of |Reliance audit: )", ".pdf": rb"Matplotlib", ".png": rb"Matplotlib"}
_SAME_RUN_SECONDS = 0.5
_NAMES_SHOWN = 5


def make_room(folder: Path, new: Mapping[str, Path], outdates: Iterable[str]) -> bytes:
    """Prepare a folder for new files, and return the listing that it should have once they are in it.

    Args:
        folder: The output folder.
        new: Where each new file is now, by the name that it will have. A user's file of that name is set aside.
        outdates: The names of files that an earlier run may have left. Those that it did leave are removed.
    """
    listing = folder / LISTING
    lines = listing.read_text(encoding="utf-8", errors="replace").splitlines() if listing.is_file() else []
    hashes = {name: digest for digest, _, name in (line.partition("  ") for line in lines)}
    present = [name for name in dict.fromkeys([*new, *outdates]) if os.path.lexists(folder / name)]
    written = {
        name
        for name in present
        if (path := folder / name).is_file()
        and (
            is_stamped(path)
            or (name in hashes and hashes[name] == file_hash(path))
            or (name in new and filecmp.cmp(path, new[name], shallow=False))
        )
    }
    if not lines and (older := _written_with_results(folder, present, written)):
        announce(f"Replacing what an earlier version of visaudit wrote in {folder}: {_listed(older)}.")
        written.update(older)

    set_aside(folder / name for name in present if name in new and name not in written)
    for name in written - new.keys():
        (folder / name).unlink()
    if left := [name for name in present if name not in new and name not in written]:
        announce(f"Left in {folder}, and no part of these results: {_listed(left)}.")
    hashes = {name: digest for name, digest in hashes.items() if (folder / name).is_file()}
    hashes |= {name: file_hash(path) for name, path in new.items() if not is_stamped(path)}
    return "".join(f"{digest}  {name}\n" for name, digest in sorted(hashes.items())).encode(errors="replace")


def set_aside(paths: Iterable[Path]) -> None:
    """Rename the user's files that are in the way of visaudit's, and say so."""
    renamed = []
    for path in paths:
        names = (path.with_name(f"{path.name}.bak{number if number > 1 else ''}") for number in itertools.count(1))
        renamed.append(f"{path} is now {path.rename(next(name for name in names if not os.path.lexists(name))).name}")
    if renamed:
        announce(f"Kept what visaudit did not write, or what was edited since: {_listed(renamed)}.")


def is_stamped(path: Path) -> bool:
    """Return whether a file is one that `store.files.Format` wrote."""
    if path.suffix not in (".json", ".parquet", ".safetensors") or not path.is_file():
        return False
    if path.suffix != ".json":
        return _holds(path, _STAMP.pattern)
    with path.open("rb") as file:
        return bool(_STAMP.match(file.read(64)))


def file_hash(path: Path) -> str:
    """Return the SHA-256 of a file, as `sha256sum` prints it."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _written_with_results(folder: Path, names: Sequence[str], written: set[str]) -> list[str]:
    """Return the files that a version without listings wrote: they look like its own, and are as old as its results."""
    times = [(folder / name).stat().st_mtime for name in written if is_stamped(folder / name)]
    return [
        name
        for name in names
        if name not in written
        and (path := folder / name).is_file()
        and any(abs(path.stat().st_mtime - time) <= _SAME_RUN_SECONDS for time in times)
        and _holds(path, _MARKS.get(path.suffix, b""))
    ]


def _holds(path: Path, pattern: bytes) -> bool:
    if not path.stat().st_size:
        return False
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
        return bool(re.search(pattern, content))


def _listed(names: Sequence[str]) -> str:
    more = len(names) - _NAMES_SHOWN
    return ", ".join(names[:_NAMES_SHOWN]) + f" and {more:,} more" * (more > 0)
