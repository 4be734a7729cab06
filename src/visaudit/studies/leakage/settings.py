"""The choices that the published protocol leaves open, and the sizes of the checks on it."""

from typing import Annotated, Literal

from pydantic import Field, NonNegativeInt, PositiveInt

from visaudit.settings import Settings

Removal = Literal["hard", "soft", "logits", "true", "probe_span"]


class LeakageSettings(Settings):
    probe_c: float = Field(default=1.0, ge=1e-8, le=1e8)  # The inverse L2 penalty of every probe.
    remove: Removal = "hard"  # What is taken out of the features to give the residual.
    permutations: PositiveInt = 100  # For CKA's null.
    concept_pairs: PositiveInt = 1000  # ICL averages over a sample of the pairs where there are more.


class ValidationSettings(Settings):
    """Planted cases, with which the verdict's error rates are measured."""

    cases: PositiveInt  # At each strength.
    gains: tuple[Annotated[NonNegativeInt, Field(le=20)], ...] = Field(min_length=1)  # In points of accuracy.
    train_rows: int = Field(default=1500, ge=200)
    test_rows: int = Field(default=1000, ge=100)
