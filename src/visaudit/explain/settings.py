"""Parameters of the explanation study."""

from typing import Literal

from pydantic import Field, NonNegativeFloat, PositiveInt

from visaudit.settings import Settings

Eraser = Literal["ortho"]
Algorithm = Literal["xpenum", "naive"]
Shrink = Literal["minimal", "paper"]
BehaviourKind = Literal["predicted", "correct", "missed", "wrong", "confused", "false_alarm"]


class SearchSettings(Settings):
    eraser: Eraser = "ortho"
    algorithm: Algorithm = "xpenum"
    depth: PositiveInt = 2
    iterations: PositiveInt = 250
    shrink: Shrink = "minimal"

    def description(self) -> str:
        if self.algorithm == "naive":
            return f"{self.eraser.title()} NaiveEnum, depth {self.depth}"
        return f"{self.eraser.title()} XpEnum, {self.iterations} rounds, {self.shrink} shrink"


class ExplainSettings(Settings):
    searches: tuple[SearchSettings, ...] = Field(min_length=1)
    concepts: PositiveInt = 200
    max_images: PositiveInt = 185
    max_word_cosine: float = Field(default=0.9, gt=0, le=1)
    ridge: NonNegativeFloat = 0.01
    top: PositiveInt = 10
