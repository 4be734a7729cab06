"""What the leakage measures return. These types need no torch, so that a saved result loads without it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from visaudit.studies.leakage.settings import LeakageSettings, Removal


class Estimate(NamedTuple):
    """A value with its 95% interval."""

    value: float
    interval: tuple[float, float]


class Drop(NamedTuple):
    """The accuracy that a change costs the label head, with its 95% interval and a test paired by row."""

    value: float
    interval: tuple[float, float]
    p_value: float


class Controlled(NamedTuple):
    """A measure of the concept scores, and the same measure of scores that were shuffled to carry no leak."""

    value: float
    control: float


@dataclass(frozen=True)
class StaticLeakage:
    """The leakage score ℓ of one checkpoint, with the accuracies behind it and its controls."""

    removed: Removal
    rank: int  # The number of directions that were removed.
    accuracy: dict[str, Estimate]  # From the full features, the soft and hard concepts, and the residual.
    ceiling: Estimate  # Accuracy from the true concepts.
    soft_gap: Estimate  # Soft minus hard accuracy.
    score: Estimate
    controls: dict[str, Estimate]  # ℓ after removals that mean nothing: shuffled, random_subspace.
    comparisons: dict[str, Estimate]  # ℓ for leace, true_concepts and, given its features, standard_backbone.
    by_removal: dict[str, Estimate]  # ℓ under other readings of the published protocol.
    chance: float
    informative: bool  # Whether the features beat always guessing the commonest class. If not, ℓ means nothing.

    @property
    def accuracies(self) -> dict[str, Estimate]:
        """Every accuracy by name, with that of the true concepts last."""
        return self.accuracy | {"true_concept_accuracy": self.ceiling}

    @property
    def scores(self) -> dict[str, Estimate]:
        """The score ℓ, its controls and its comparisons, by name."""
        return {"score": self.score} | self.controls | self.comparisons


@dataclass(frozen=True)
class SoftScoreTest:
    """How well the label is predicted from the true concepts, without and with the concept scores."""

    leak: bool | None  # None where the true concepts already decide the label, so no leak could show.
    accuracy_true: float
    accuracy_with_scores: float
    gain_interval: tuple[float, float]
    log_loss_true: float
    log_loss_with_scores: float
    p_value: float  # Of a paired test on the log-loss.
    log_loss_drop_interval: tuple[float, float] | None = None  # Of the same pairs. Release 0.1.0 did not store it.

    @property
    def gain(self) -> float:
        """The accuracy that the scores add to the true concepts."""
        return self.accuracy_with_scores - self.accuracy_true

    @property
    def log_loss_drop(self) -> float:
        """How far the scores lower the log-loss, in nats per row. It is the quantity that `p_value` tests."""
        return self.log_loss_true - self.log_loss_with_scores


@dataclass(frozen=True)
class HeadTests:
    """The accuracy of the model's label head, and how it moves when the head's inputs are changed."""

    accuracy: Estimate
    drops: dict[str, Drop]
    interventions: list[float]  # Accuracy with none, one, ... all of the concept groups set to the truth.


@dataclass(frozen=True)
class Measures:
    """Every measure of one bottleneck, taken on its held-out rows."""

    static: StaticLeakage
    soft_scores_test: SoftScoreTest
    soft_scores_control: SoftScoreTest  # The same test, on leak-free copies of the scores.
    level: float  # The significance level of the verdict.
    purity: dict[str, Controlled]
    concepts: int
    concept_accuracy: float
    concept_auc: float | None
    skipped_concepts: dict[str, str]  # The reason for each.
    held_out: int
    settings: LeakageSettings
    seed: int
    head: HeadTests | None


class Crossover(NamedTuple):
    """The point in training at which the residual comes to predict the label better than the concepts do."""

    kind: Literal["crosses", "never ahead", "ahead from the start"]
    epoch: int | None  # The first at which the residual is ahead.
    behind_again: int | None  # The next at which it is not.


def find_crossover(epochs: Sequence[int], concepts: Sequence[float], residual: Sequence[float]) -> Crossover:
    """Find the crossover, given the accuracy from the concepts and from the residual at each epoch."""
    ahead = [from_residual > from_concepts for from_concepts, from_residual in zip(concepts, residual, strict=True)]
    if not any(ahead):
        return Crossover("never ahead", None, None)
    first = ahead.index(True)
    behind = [epoch for epoch, leads in zip(epochs[first:], ahead[first:], strict=True) if not leads]
    return Crossover("crosses" if first else "ahead from the start", epochs[first], behind[0] if behind else None)
