"""Keeps a costly profile from starting unless someone has named it."""

import os

import psutil

from visaudit.errors import InputError
from visaudit.pipeline.run import Run

NAMED_PROFILE = "VISAUDIT_NAMED_PROFILE"


def require_named(run: Run) -> None:
    """`dvc repro STAGE` with no `@PROFILE` runs every profile, and DVC does not tell a stage what was asked for."""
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
