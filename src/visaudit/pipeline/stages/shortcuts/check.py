"""The shortcuts study's part of the `check` stage."""

from collections.abc import Iterator
from pathlib import Path

from visaudit.pipeline.params import CheckParams
from visaudit.pipeline.stages.check import Check
from visaudit.studies.shortcuts.benchmark.records import AuditRecord
from visaudit.studies.shortcuts.benchmark.result import BenchmarkResult


def checks(results: Path, params: CheckParams) -> Iterator[Check]:
    """Check that each shortcut model's first finding is its mark, and that its twin has no finding."""
    result = BenchmarkResult.load(results / "shortcuts")
    for audit in result.audits:
        if audit["photos"] != result.photos:
            continue
        if audit["model"] == "shortcut":
            yield Check(
                f"swaps find the mark first in '{audit['case']}'", audit["outcome"] == "right part", _seen(audit)
            )
        else:
            yield Check(f"swaps clear the twin of '{audit['case']}'", not audit["findings"], _seen(audit))


def _seen(audit: AuditRecord) -> str:
    found = (
        f"{found['part']}, effect {found['effect']:.2f}, p = {found['p_value']:.1g}" for found in audit["findings"]
    )
    return "; ".join(found) or audit["outcome"]
