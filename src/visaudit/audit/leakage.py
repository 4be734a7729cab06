"""The leakage part of an audit."""

from pathlib import Path
from typing import Any

from visaudit.errors import InputError
from visaudit.findings import Finding
from visaudit.store.formats import Embedded
from visaudit.studies.leakage.arrays import as_problem, read_arrays
from visaudit.studies.leakage.inputs import ConceptData, find_checkpoint, open_checkpoint
from visaudit.studies.leakage.run import run
from visaudit.studies.leakage.settings import LeakageSettings


def open_bottleneck(path: Path, data: ConceptData | None, seed: int) -> Embedded:
    """Return a bottleneck's checked arrays, from an .npz file or from a checkpoint and its labelled data.

    An audit calls this first, so that a fault in either shows before its long network passes.
    """
    if path.suffix.lower() == ".npz":
        embedded = read_arrays(path)
    elif data is None:
        raise InputError("a bottleneck's checkpoint needs a folder of labelled images. Give it as bottleneck_data")
    else:
        embedded, _ = open_checkpoint(find_checkpoint(path), data, seed, by_depth=False)
    as_problem(embedded, LeakageSettings().probe_c)
    return embedded


def audit_bottleneck(embedded: Embedded, level: float, tests: int, seed: int) -> tuple[dict[str, Any], list[Finding]]:
    """Return the content of `leakage.json`, and the leak if it is significant at `level` among so many `tests`."""
    result = run(embedded, LeakageSettings(), seed)
    leak = result.finding(level, tests)
    return result.record(), [leak] if leak else []
