"""Parameters of the reliance study."""

from typing import Annotated

from pydantic import Field, NonNegativeFloat, PositiveInt

from visaudit.settings import Settings


class AgentSettings(Settings):
    rounds: PositiveInt = 3
    hypotheses_per_round: int = Field(default=4, ge=2)
    level: float = Field(default=0.01, ge=0.001, le=0.5)
    min_effect: NonNegativeFloat = 0.0


class BenchmarkSettings(Settings):
    discounts: tuple[Annotated[float, Field(gt=0, le=1)], ...] = Field(default=(0.9, 0.5), min_length=1)
    repeats: PositiveInt = 1
    unbiased_subjects: PositiveInt = 100
