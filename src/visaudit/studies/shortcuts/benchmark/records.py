"""What the benchmark records of each case, audit and other method."""

from typing import Literal, TypedDict

from visaudit.findings import SwapKind

ModelName = Literal["shortcut", "twin"]
MaskSource = Literal["reused", "marked"]
Outcome = Literal["right part", "wrong part", "could not tell", "nothing found"]
MODELS: tuple[ModelName, ...] = ("shortcut", "twin")
LEAST_GAP = 0.25


class ModelRecord(TypedDict):
    """A model on the test photos, whose four groups are each class with and without the mark.

    `true_effect` is how far the mark itself raises the probability of the class that had it.
    """

    worst_group: float
    accuracy: float
    true_effect: float


class CaseRecord(TypedDict):
    """A case, and what its models learnt. `source` names the copy of the data."""

    case: str
    pair: str
    mark: str
    kind: SwapKind
    held_out: bool
    correlation: float
    training: str
    source: str
    models: dict[ModelName, ModelRecord]


def has_learnt(case: CaseRecord) -> bool:
    """Return whether the case's model took the shortcut: its worst group is `LEAST_GAP` or more below its twin's."""
    return round(case["models"]["twin"]["worst_group"] - case["models"]["shortcut"]["worst_group"], 9) >= LEAST_GAP


class FindingRecord(TypedDict):
    """A swap finding, and whether it is the mark that was planted."""

    part: str
    effect: float
    p_value: float
    is_mark: bool


class AuditRecord(TypedDict):
    """The swap tests of one model on so many `photos` of each class. `undecided` names the parts left in doubt."""

    case: str
    model: ModelName
    photos: int
    masks: MaskSource
    outcome: Outcome
    findings: list[FindingRecord]
    undecided: list[str]
    has_objects: bool


class BaselineRecord(TypedDict):
    """Another method on one model: whether it reported anything, whether that pointed at the mark, and what it was."""

    case: str
    model: ModelName
    method: str
    alarm: bool
    points_at_mark: bool
    reported: str
