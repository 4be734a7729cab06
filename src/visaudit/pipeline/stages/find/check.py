"""The find study's part of the `check` stage."""

from collections.abc import Iterator
from pathlib import Path

from visaudit.pipeline.params import CheckParams
from visaudit.pipeline.stages.check import Check
from visaudit.studies.find.result import FIND_SUMMARY


def checks(results: Path, params: CheckParams) -> Iterator[Check]:
    """Check that the interpreter beats its control in every part that has one."""
    folder = results / "find"
    for part in sorted(folder.iterdir()):
        summary = FIND_SUMMARY.read_json(part / "summary.json")
        low, control = summary["success_interval"][0], summary["control_rate"]
        if control is not None and summary["source"] != "withheld":
            seen = f"{summary['success_rate']:.2f}, and at least {low:.2f}, against {control:.2f}"
            yield Check(f"FIND's interpreter beats its control on '{part.name}'", low > control, seen)
