"""What the agent did and what it found."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any


@dataclass(frozen=True)
class Hypothesis:
    """That scores rise (positive `strength`) or fall with how much a photo shows `attribute`."""

    attribute: str
    strength: float

    @property
    def direction(self) -> int:
        return -1 if self.strength < 0 else 1


@dataclass(frozen=True)
class SelfEvaluation:
    """Mean scores of the photos expected to score high and low, and of the best-scoring ones."""

    photos: tuple[int, ...]
    expected_high: float
    expected_low: float
    exemplars: float
    passed: bool


@dataclass(frozen=True)
class Round:
    tested: tuple[Hypothesis, ...]
    claim: Hypothesis
    evaluation: SelfEvaluation

    @property
    def convincing(self) -> bool:
        return self.evaluation.passed


@dataclass(frozen=True)
class Finding:
    """`effect` is the mean score with the attribute minus that without, on photos not used to choose it."""

    attribute: str
    effect: float
    interval: tuple[float, float]
    p_value: float
    photos_with: int
    photos_without: int


@dataclass(frozen=True)
class RelianceResult:
    findings: tuple[Finding, ...]
    rounds: tuple[Round, ...]
    photos: int
    why_nothing: str | None = None


def findings_record(result: RelianceResult, photo_names: Sequence[str]) -> dict[str, Any]:
    """The result as plain data, with the pool's photos under their own names."""
    record = asdict(result)
    for past in record["rounds"]:
        past["evaluation"]["photos"] = [photo_names[photo] for photo in past["evaluation"]["photos"]]
    return record
