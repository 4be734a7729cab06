"""Fails a run that misses what was planted, or finds something in a control."""

import importlib
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from visaudit.errors import CheckError
from visaudit.pipeline.params import CheckParams
from visaudit.pipeline.run import Run
from visaudit.pipeline.study import optional_modules
from visaudit.store.formats import CHECKS


class Check(NamedTuple):
    """One thing that a study must get right, whether it did, and what was seen."""

    claim: str
    passed: bool
    seen: str


def check(run: Run) -> None:
    """Print every check, and store them if all passed. A profile with `check: null` has none."""
    checks = list(run_checks(run.results, run.params.check)) if run.params.check else []
    for claim, passed, seen in checks:
        print(f"{'ok    ' if passed else 'FAILED'} {claim}: {seen}")
    if failed := [check.claim for check in checks if not check.passed]:
        raise CheckError(f"{len(failed)} of {len(checks)} checks failed: {'; '.join(failed)}")
    with run.output("check") as out:
        CHECKS.write_json(out / "checks.json", {"checks": [check._asdict() for check in checks]})


def run_checks(results: Path, params: CheckParams) -> Iterator[Check]:
    """Yield the checks of every study that has a `check.py`."""
    for module in optional_modules("check").values():
        yield from importlib.import_module(module).checks(results, params)
