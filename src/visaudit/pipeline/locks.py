"""Keeps two runs from working in one checkout at once. The system frees a lock when its process dies."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from visaudit.errors import InputError

_FOLDER = ".dvc/tmp/visaudit"


@contextmanager
def holding(root: Path, name: str) -> Iterator[None]:
    (root / _FOLDER).mkdir(parents=True, exist_ok=True)
    lock = FileLock(root / _FOLDER / f"{name}.lock", timeout=0)
    try:
        lock.acquire()
    except Timeout:
        raise InputError(
            f"another run ({name}) is at work in this checkout. Wait for it, stop it, or use a second clone"
        ) from None
    try:
        yield
    finally:
        lock.release()


@contextmanager
def holding_checkout(root: Path) -> Iterator[None]:
    with holding(root, "make"):
        # A stage can outlive the make that started it, or belong to a plain `dvc repro`.
        for lock in (root / _FOLDER).glob("*@*.lock"):
            with holding(root, lock.stem):
                pass
        yield
