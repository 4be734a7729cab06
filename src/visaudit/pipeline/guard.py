"""Refuses a run that should not start: a costly profile that nobody named, or a second run in one checkout."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import psutil
from filelock import FileLock, Timeout

from visaudit.errors import InputError
from visaudit.pipeline.run import Run

NAMED_PROFILE = "VISAUDIT_NAMED_PROFILE"
_LOCKS = ".dvc/tmp/visaudit"


def require_named(run: Run) -> None:
    """Refuse a profile that is `only_by_name`, unless the command names it.

    `dvc repro STAGE` with no `@PROFILE` runs every profile, and DVC does not tell a stage what was asked for.
    """
    if not run.params.only_by_name or os.environ.get(NAMED_PROFILE) == run.profile:
        return
    if not any(word.endswith(f"@{run.profile}") for word in _dvc_arguments()):
        raise InputError(
            f"the {run.profile} profile starts only when it is named. "
            f"Use 'dvc repro STAGE@PROFILE' or 'make reproduce PROFILE={run.profile}'"
        )


def _dvc_arguments() -> list[str]:
    for parent in psutil.Process().parents():
        try:
            arguments = parent.cmdline()
        except psutil.Error:
            continue
        if "repro" in arguments:
            return arguments
    return []


@contextmanager
def holding(root: Path, name: str) -> Iterator[None]:
    """Hold a named lock, or refuse if another process has it. The system frees it when its process dies."""
    (root / _LOCKS).mkdir(parents=True, exist_ok=True)
    lock = FileLock(root / _LOCKS / f"{name}.lock", timeout=0)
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
    """Keep every other make target out of the checkout, and refuse if a stage is at work in it."""
    with holding(root, "make"):
        # A stage can outlive the make that started it, or belong to a plain `dvc repro`.
        for lock in (root / _LOCKS).glob("*@*.lock"):
            with holding(root, lock.stem):
                pass
        yield
