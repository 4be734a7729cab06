"""The result of a repair, which is stored as `repair.json`."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any, Literal, NamedTuple, Self, TypedDict

import pandas as pd

from visaudit.errors import on_one_line
from visaudit.findings import points
from visaudit.store.atomic import Files
from visaudit.store.files import Format
from visaudit.studies.repair.method.evaluation import Change, State
from visaudit.studies.result import StudyResult, frame

_FORMAT, _FILE = Format("repair"), "repair.json"
_NOT_IN_JSON = ("pictures", "other_files")
_EDITED = " (on visaudit's edits)"

Outcome = Literal["repaired", "no_gain", "nothing_to_repair", "exported"]
GroupRecord = TypedDict(
    "GroupRecord", {"class": str, "finding": str | None, "state": State, "title": str, "accuracy": Change}
)


class LeftFinding(TypedDict):
    """A finding, or an undecided swap, that was not repaired."""

    id: str
    title: str
    reason: str


class RepairedFinding(TypedDict):
    """A finding that the repair aimed at. Its `effect` is on the test photos, and null if they are too few."""

    id: str
    title: str
    kind: str
    undecided: bool
    effect: Change | None


class Measures(TypedDict):
    """The old and the new model on some held-out photos. A figure that has too few photos is null."""

    accuracy: Change | None
    other_classes: Change | None
    worst_group: Change | None
    worst_unedited_group: Change | None
    mean_of_groups: Change | None
    groups: list[GroupRecord]


class SecondAudit(TypedDict):
    """What the audit of the new model made of each finding, as `visaudit compare` has it."""

    headline: str
    verdict: str
    findings: list[dict[str, Any]]


class Answer(NamedTuple):
    """A test image, and the probability that the old and the new model give its right class."""

    caption: str
    jpeg: bytes
    before: float
    after: float


class PictureRow(NamedTuple):
    """Some test images of one class."""

    label: str
    answers: Sequence[Answer]


@dataclass(frozen=True)
class RepairResult(StudyResult):
    """What a repair tried and gained. The fields are those of `repair.json`, but for the last two.

    Attributes:
        pictures: Test images by finding, for the page.
        other_files: The new weights, the second audit and the export.
    """

    outcome: Outcome
    model: Mapping[str, Any]
    settings: Mapping[str, Any]
    visaudit: str
    reason: str | None = None
    findings: Sequence[RepairedFinding] = ()
    not_repaired: Sequence[LeftFinding] = ()
    changed_classes: Sequence[str] = ()
    test: Measures | None = None
    validation: Measures | None = None
    fit: Mapping[str, Any] | None = None
    second_audit: SecondAudit | None = None
    exported: Mapping[str, int] | None = None
    warnings: Sequence[str] = ()
    photos: Mapping[str, Sequence[str]] = field(default_factory=dict)
    pictures: Mapping[str, Sequence[PictureRow]] = field(default_factory=dict, compare=False, repr=False)
    other_files: Files = field(default_factory=dict, compare=False, repr=False)

    @property
    def confirmed(self) -> bool:
        """Whether the test photos alone show the gain: the worst group clearly rose, or a finding clearly shrank."""
        worst = self.test and self.test["worst_group"]
        return bool(worst and worst["change_interval"][0] > 0) or any(shrank(row["effect"]) for row in self.findings)

    @property
    def still_found(self) -> list[dict[str, Any]]:
        """The second audit's rows for the findings that the repair aimed at, and that the new model still has."""
        aimed_at = {row["id"] for row in self.findings}
        rows = self.second_audit["findings"] if self.second_audit else []
        return [row for row in rows if row["outcome"] == "remaining" and row["id"] in aimed_at]

    @property
    def headline(self) -> str:
        """The outcome in a few words."""
        if self.outcome != "repaired":
            return {
                "no_gain": "Nothing improved, so no model was written",
                "nothing_to_repair": "Nothing to repair",
                "exported": "Exported for your own training",
            }[self.outcome]
        repaired = "Partly repaired" if self.still_found else "Repaired"
        if self.second_audit and any(row["regression"] for row in self.second_audit["findings"]):
            return f"{repaired}, but the second audit has a new or stronger finding"
        return repaired if self.confirmed else "A model was written, but the test photos are too few to show its gain"

    def summary(self) -> str:
        """Return the outcome, the figures on the test photos, the second audit and the warnings."""
        lines = [f"{self.headline}{f': {self.reason}' if self.reason else ''}."]
        if self.test:
            lines.append(f"On {len(self.photos['test']):,} photos that took no part, before → after:")
            for name, title in MEASURES.items():
                if change := self.test[name]:  # type: ignore[literal-required]
                    lines.append(
                        f"  {title}: {change['before']:.0%} → {change['after']:.0%}{_EDITED * change['edited']}"
                    )
            for row in self.findings:
                sizes = "too few test photos to measure"
                if effect := row["effect"]:
                    sizes = f"{points(effect['before'])} → {points(effect['after'])} points{_EDITED * effect['edited']}"
                lines.append(f"  {row['title']}: {sizes}")
        if self.second_audit:
            lines.append(f"Second audit, on all the photos: {self.second_audit['headline']}.")
            lines += [
                f"  New or stronger: {row['title']}" for row in self.second_audit["findings"] if row["regression"]
            ]
            lines += [f"  Still found: {row['title']}. {row['sentence']}" for row in self.still_found]
        if self.exported:
            lines.append(
                f"weights.csv lists {self.exported['photos']:,} photos and {self.exported['edited']:,} edited copies."
            )
        lines += [f"Not repaired: {row['title']}, because {row['reason']}." for row in self.not_repaired]
        return "\n".join(map(on_one_line, [*lines, *(f"Warning: {warning}" for warning in self.warnings)]))

    def data(self) -> dict[str, Any]:
        """Return the content of `repair.json`."""
        stored = {part.name: getattr(self, part.name) for part in fields(self) if part.name not in _NOT_IN_JSON}
        return json.loads(json.dumps({"outcome": self.outcome, "confirmed": self.confirmed} | stored))

    def tables(self) -> dict[str, pd.DataFrame]:
        """Return the findings and the groups of the test photos as data frames."""
        findings = [{**row, **(row["effect"] or {})} for row in self.findings]
        groups = [{**row, **row["accuracy"]} for row in (self.test["groups"] if self.test else ())]
        return {
            "findings": frame(findings, "id title kind before after photos edited"),
            "groups": frame(groups, "class title finding state before after photos edited"),
        }

    def files(self) -> Files:
        """Return `repair.json`, and the weights, the second audit and the export where there are any."""
        return {_FILE: _FORMAT.json_bytes(self.data()), **self.other_files}

    @classmethod
    def load(cls, folder: Path) -> Self:
        """Read `repair.json`."""
        return cls(**{name: value for name, value in _FORMAT.read_json(folder / _FILE).items() if name != "confirmed"})


MEASURES = {
    "worst_group": "Worst group",
    "mean_of_groups": "Mean of the groups",
    "accuracy": "Accuracy on your photos as they are",
    "other_classes": "Accuracy on the other classes",
}


def shrank(effect: Change | None) -> bool:
    """Return whether an effect is smaller, with an interval of its change that leaves out zero."""
    if effect is None or abs(effect["after"]) >= abs(effect["before"]):
        return False
    return effect["change_interval"][0] > 0 or effect["change_interval"][1] < 0
