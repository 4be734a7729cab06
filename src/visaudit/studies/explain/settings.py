"""Parameters of the explanation study."""

from typing import Literal, Self, get_args

from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt, model_validator

from visaudit.settings import Settings

EraserName = Literal["ortho", "splice", "leace"]
Algorithm = Literal["xpenum", "xpsatenum", "naive", "smallest", "robust"]
BehaviourKind = Literal["predicted", "correct", "missed", "wrong", "confused", "false_alarm"]

ERASER_NAMES = {"ortho": "Ortho", "splice": "SpLiCE", "leace": "LEACE"}
ENUMERATOR_NAMES = {"xpenum": "XpEnum", "xpsatenum": "XpSatEnum", "naive": "NaiveEnum"}


class SearchOptions(Settings):
    depth: PositiveInt = 2
    iterations: int = Field(default=250, gt=0, le=100_000)
    shrink: Literal["minimal", "paper"] = "minimal"
    timeout: PositiveFloat | None = None
    solver_seconds: PositiveFloat = 5.0


class SearchSettings(SearchOptions):
    eraser: EraserName = "ortho"
    algorithm: Algorithm = "xpenum"

    @model_validator(mode="after")
    def _eraser_suits_algorithm(self) -> Self:
        if self.eraser == "leace" and self.algorithm not in ENUMERATOR_NAMES:
            raise ValueError(f"the '{self.algorithm}' algorithm needs an additive eraser: ortho or splice")
        return self


class ExplainSettings(SearchOptions):
    erasers: tuple[EraserName, ...] = Field(default=("ortho", "splice", "leace"), min_length=1)
    algorithms: tuple[Algorithm, ...] = Field(
        default=("xpenum", "xpsatenum", "naive", "smallest", "robust"), min_length=1
    )
    concepts: PositiveInt = 200
    max_images: PositiveInt = 185
    fit_images: int = Field(default=500, ge=2)
    dimensions: PositiveInt | None = None
    max_word_cosine: float = Field(default=0.9, gt=0, le=1)
    normalise: bool = False
    ridge: NonNegativeFloat = 0.01
    judge: str | None = Field(default=None, pattern=r"^(anthropic|openai):.+$")

    @model_validator(mode="after")
    def _has_a_search(self) -> Self:
        if not self.searches():
            raise ValueError("the 'smallest' and 'robust' algorithms need an additive eraser: ortho or splice")
        return self

    def searches(self) -> list[SearchSettings]:
        """Each eraser with each algorithm that it can serve. XpEnum comes before XpSatEnum, which builds on it."""
        options = self.model_dump(include=set(SearchOptions.model_fields))
        return [
            SearchSettings(eraser=eraser, algorithm=algorithm, **options)
            for eraser in dict.fromkeys(self.erasers)
            for algorithm in get_args(Algorithm)
            if algorithm in self.algorithms and (eraser != "leace" or algorithm in ENUMERATOR_NAMES)
        ]
