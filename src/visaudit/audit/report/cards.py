"""Groups an audit's findings and tests by class, and gives each card what the page filters and sorts it by."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from visaudit.audit.report.wording import counted
from visaudit.audit.result import AuditResult, ClassVerdict, SliceRecord
from visaudit.findings import Finding


class SortKeys(NamedTuple):
    """A card's place in each order that the page offers. Smaller comes first, and None comes last."""

    rank: int
    p: float | None
    cost: float | None
    name: str | None


class FindingCard(NamedTuple):
    """A finding with its number on the page, and the titles of the classes under which the filter shows it."""

    number: int
    finding: Finding
    classes: list[str]
    accepted: bool

    @property
    def sort_keys(self) -> SortKeys:
        """The finding's place in each order."""
        cost, scope = self.finding.cost, self.finding.scope
        return SortKeys(self.number, self.finding.p_value, -cost.lost if cost else None, scope.label if scope else None)


@dataclass(frozen=True)
class ClassCard:
    """A class's verdict and findings, the tests within it, and those of the confusions among its photos."""

    record: ClassVerdict
    findings: Sequence[FindingCard]
    subject: SliceRecord | None
    confusions: Sequence[SliceRecord]
    rank: int

    @property
    def outcome(self) -> str:
        """The verdict in two or three words."""
        if self.findings:
            return counted(len(self.findings), "finding")
        if self.record["verdict"] == "nothing_found":
            return "Nothing found"
        return "Could not tell" if self.record["tested_photos"] else "Not tested"

    @property
    def is_compact(self) -> bool:
        """Whether a row of a table can say all that is known of the class."""
        return not (self.record["tested_photos"] or self.findings or self.subject or self.confusions)

    @property
    def sort_keys(self) -> SortKeys:
        """The class's place in each order, which is that of its first finding in that order."""
        keys = [card.sort_keys for card in self.findings]
        p_value = min((key.p for key in keys if key.p is not None), default=None)
        cost = min((key.cost for key in keys if key.cost is not None), default=None)
        return SortKeys(self.rank, p_value, cost, self.record["title"])


def finding_cards(result: AuditResult) -> list[FindingCard]:
    """Number the findings, with new ones before accepted ones, and experiments first among each."""
    ordered = sorted(result.experiments_first, key=lambda finding: finding.id in result.accepted)
    return [
        FindingCard(
            number,
            finding,
            [record["title"] for record in result.classes if finding.id in record["findings"]],
            finding.id in result.accepted,
        )
        for number, finding in enumerate(ordered, start=1)
    ]


def class_cards(result: AuditResult, findings: Sequence[FindingCard]) -> list[ClassCard]:
    """Return every class: first in the order of their findings, then the inconclusive ones, and then the rest."""

    def found_in(record: ClassVerdict) -> list[FindingCard]:
        return [card for card in findings if record["title"] in card.classes]

    def urgency(record: ClassVerdict) -> tuple[list[int], bool]:
        numbers = [card.number for card in found_in(record)]
        return [*numbers, len(findings) + 1], record["verdict"] == "nothing_found"

    within = {subject["title"]: subject for subject in result.subjects if subject["kind"] != "confusion"}
    confusions = [subject for subject in result.subjects if subject["kind"] == "confusion"]
    return [
        ClassCard(
            record,
            found_in(record),
            within.get(record["title"]),
            [subject for subject in confusions if subject["class"] == record["title"]],
            rank,
        )
        for rank, record in enumerate(sorted(result.classes, key=urgency), start=1)
    ]
