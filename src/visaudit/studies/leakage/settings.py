"""The options of the leakage study, with their defaults."""

from typing import Annotated, Literal

from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt

from visaudit.models.settings import BottleneckSettings, Schedule, Variant
from visaudit.settings import Settings

Removal = Literal["hard", "soft", "logits", "true", "probe_span"]
HeadInput = Literal["probabilities", "logits", "binary"]

DEFAULT_BACKBONE = "resnet18.a1_in1k"
DEFAULT_HEAD_INPUT: HeadInput = "probabilities"
# The variants in a family differ only in their label phase, so they share one concept phase.
FAMILIES: tuple[tuple[Variant, ...], ...] = (("sequential", "independent", "hard"), ("joint",), ("hybrid",))


class LeakageSettings(Settings):
    """How leakage is measured: the choices that the published protocol leaves open."""

    probe_c: float = Field(default=1.0, ge=1e-8, le=1e8)  # The inverse L2 penalty of every probe.
    remove: Removal = "hard"  # What is taken out of the features to give the residual.
    permutations: PositiveInt = 100  # The size of CKA's null distribution.
    concept_pairs: PositiveInt = 1000  # Interconcept leakage averages over at most this many pairs.


class ValidationSettings(Settings):
    """The synthetic bottlenecks with planted leaks, on which the verdict's error rates are measured."""

    cases: PositiveInt  # The number at each gain.
    gains: tuple[Annotated[NonNegativeInt, Field(le=20)], ...] = Field(min_length=1)  # In points of accuracy.
    train_rows: int = Field(default=1500, ge=200)
    test_rows: int = Field(default=1000, ge=100)


class ConceptSchedule(Schedule):
    """The first phase of `visaudit leakage train`, in which all layers learn the concepts."""

    epochs: PositiveInt = 30
    optimiser: Literal["sgd", "adamw"] = "adamw"
    learning_rate: PositiveFloat = 1e-4
    weight_decay: NonNegativeFloat = 1e-5


class LabelSchedule(ConceptSchedule):
    """The second phase of `visaudit leakage train`, in which the label head alone learns the label."""

    epochs: PositiveInt = 20
    learning_rate: PositiveFloat = 0.02


class TrainSettings(BottleneckSettings):
    """The bottleneck that `visaudit leakage train` builds."""

    model: str = f"timm:{DEFAULT_BACKBONE}"
    head_width: PositiveInt = 32
    schedule: Schedule = ConceptSchedule()
    label_schedule: Schedule = LabelSchedule()
