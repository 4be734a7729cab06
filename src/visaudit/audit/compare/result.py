"""The result of a comparison, which is stored as `compare.json`."""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Literal, Self, TypedDict, get_args

import pandas as pd

from visaudit.audit.compare.change import Trend
from visaudit.audit.compare.power import Cause
from visaudit.errors import on_one_line
from visaudit.store.atomic import Files
from visaudit.store.files import Format
from visaudit.studies.result import StudyResult, frame
from visaudit.studies.shortcuts.result import Effect

_FORMAT, _FILE = Format("compare"), "compare.json"
_IN_SUMMARY = 12

Outcome = Literal["new", "remaining", "inconclusive", "gone"]
LABELS: dict[Outcome, str] = {"new": "New", "remaining": "Remaining", "inconclusive": "Could not tell", "gone": "Gone"}


class Measured(Effect):
    """An effect in one audit. It has an `id` and a `sentence` if it is a finding there.

    `shown_effect` is the effect to print, rounded to agree with that sentence.
    """

    shown_effect: float
    id: str | None
    sentence: str | None


class ComparedFinding(TypedDict):
    """One finding, before and after. Its `id` is that of the first audit, unless it is new.

    `cause` and `reason` say why the audit that lacks the finding could not have seen it, and `smallest_effect` is
    the least that this audit would usually show. `change` is that of the effect's size.
    """

    id: str
    outcome: Outcome
    regression: bool
    title: str
    kind: str
    evidence: str
    before: Measured | None
    after: Measured | None
    change: Effect | None
    trend: Trend | None
    smallest_effect: float | None
    cause: Cause | None
    reason: str | None
    sentence: str


class AuditRecord(TypedDict):
    """What one of the two audits examined. `folder` is null for an audit that Python held."""

    folder: str | None
    model: str
    weights: str | None
    weights_hash: str | None
    images: str
    photos: int
    accuracy: float | None
    verdict: str
    findings: int
    visaudit: str


@dataclass(frozen=True)
class Comparison(StudyResult):
    """What became of each finding between two audits, regressions first.

    Attributes:
        why_gate_cannot_pass: Why the second audit is no evidence against a regression, if that is so.
        leaves_doubt: Whether a finding's fate is unknown, or the second audit could not clear all its classes.
    """

    findings: Sequence[ComparedFinding]
    warnings: Sequence[str]
    before: AuditRecord
    after: AuditRecord
    why_gate_cannot_pass: str | None
    leaves_doubt: bool
    visaudit: str

    def ids(self, outcome: Outcome) -> list[str]:
        """Return the ids of the findings with one outcome."""
        return list(dict.fromkeys(row["id"] for row in self.findings if row["outcome"] == outcome))

    @property
    def regressions(self) -> list[str]:
        """The ids of the findings that are new or clearly stronger."""
        return list(dict.fromkeys(row["id"] for row in self.findings if row["regression"]))

    @property
    def headline(self) -> str:
        """The outcome in a few words."""
        if count := len(self.regressions):
            return f"{count} regression{'s' * (count > 1)}"
        if self.why_gate_cannot_pass:
            return "Could not tell"
        if not self.findings:
            return "No finding in either audit"
        gone, total = len(self.ids("gone")), len({row["id"] for row in self.findings})
        if gone == total:
            return {1: "The finding is gone", 2: "Both findings are gone"}.get(total, f"All {total} findings are gone")
        return f"{gone} of {total} findings gone" if gone else "No regression found, and nothing shown to be gone"

    def summary(self) -> str:
        """Return the counts, a line for each of the first findings, and the warnings."""
        counts = ", ".join(f"{label.lower()} {len(self.ids(outcome))}" for outcome, label in LABELS.items())
        lines = [f"{self.headline}. Findings: {counts}."]
        for row in self.findings[:_IN_SUMMARY]:
            parts = (f"{LABELS[row['outcome']]}: {row['title']}.", row["sentence"], row["reason"])
            lines.append(" ".join(filter(None, parts)))
        if (more := len(self.findings) - _IN_SUMMARY) > 0:
            lines.append(f"The page has {more} more.")
        return "\n".join(map(on_one_line, [*lines, *(f"Warning: {warning}" for warning in self.warnings)]))

    def data(self) -> dict[str, Any]:
        """Return the content of `compare.json`."""
        lists = {outcome: self.ids(outcome) for outcome in get_args(Outcome)}
        unsure = [row["id"] for row in self.findings if row["outcome"] == "new" and row["cause"]]
        return json.loads(
            json.dumps(lists | {"perhaps_not_new": unsure, "regressions": self.regressions} | asdict(self))
        )

    def tables(self) -> dict[str, pd.DataFrame]:
        """Return the findings as a data frame, with an effect and its interval for before, after and the change."""
        parts = ("before", "after", "change")
        rows = self.data()["findings"]
        for row in rows:
            for part in parts:
                values = (row[part]["effect"], *row[part]["interval"]) if row[part] else (float("nan"),) * 3
                row |= zip((part, f"{part}_low", f"{part}_high"), values, strict=True)
        effects = " ".join(f"{part} {part}_low {part}_high" for part in parts)
        columns = f"id outcome regression title kind {effects} trend smallest_effect cause reason sentence"
        return {"findings": frame(rows, columns)}

    def files(self) -> Files:
        """Return `compare.json`."""
        return {_FILE: _FORMAT.json_bytes(self.data())}

    @classmethod
    def load(cls, folder: Path) -> Self:
        """Read `compare.json`."""
        data = _FORMAT.read_json(folder / _FILE)
        return cls(**{name: data[name] for name in cls.__dataclass_fields__})
