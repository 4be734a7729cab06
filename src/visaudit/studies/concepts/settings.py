"""The options of the concepts study, and their defaults."""

from typing import Annotated, Literal, Self, get_args

from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveInt, model_validator

from visaudit.settings import Settings

AnalysisName = Literal["explanations", "dependence", "learnability", "fidelity", "elude", "ufo"]
ANALYSES: tuple[AnalysisName, ...] = get_args(AnalysisName)
# So many groups of classes that the model scores alike, or each group's classes by name.
Grouping = Annotated[int, Field(ge=2)] | Annotated[dict[str, tuple[str, ...]], Field(min_length=2)]


class ConceptsSettings(Settings):
    """Which analyses to run, and their sizes. `level` is the significance level of each one's test."""

    analyses: tuple[AnalysisName, ...] | None = Field(default=None, min_length=1)  # None is all that can be run.
    level: float = Field(default=0.01, gt=0, le=0.5)
    max_classes: int = Field(default=400, ge=2)  # The most to explain, commonest prediction first.
    min_prevalence: float = Field(default=0.02, ge=0, lt=0.5)
    class_concepts: bool = False  # Whether the images' own classes count as concepts too.
    withhold: tuple[str, ...] = ()  # Concepts that no explanation may use, to see whether ELUDE finds them.
    groups: tuple[Grouping, ...] = ()  # Coarser tasks. The last one's groups are the heads that directions carry to.
    tcav_runs: int = Field(default=10, ge=2)
    random_concepts: int = Field(default=50, ge=10)
    ibd_concepts: PositiveInt = 7
    halvings: PositiveInt = 3
    rank: PositiveInt = 8  # Of the residual whose directions are shown and carried over.
    directions: PositiveInt = 4
    word_images: NonNegativeInt = 240  # Embedded to name the directions. With 0, no encoder is loaded.
    budget: PositiveInt | None = None  # UFO's K: by default 32, or 16 for two classes.
    detector_weight: NonNegativeFloat = 0.01  # UFO's λ.
    ufo_runs: int = Field(default=3, ge=2)


class ConceptsCase(ConceptsSettings):
    """An entry of a profile's `concepts.cases`: the settings, with a classifier and its probe sets by name.

    Only `explanations` and `dependence` use the second probe set.
    """

    classifier: str
    probes: tuple[str, ...] = Field(min_length=1, max_length=2)

    @model_validator(mode="after")
    def _enough_probe_sets(self) -> Self:
        if len(set(self.probes)) < len(self.probes):
            raise ValueError(f"'{self.probes[0]}' is named twice. Give two different probe sets")
        if "dependence" in (self.analyses or ()) and len(self.probes) < 2:
            raise ValueError("'dependence' compares two probe sets. Name a second one")
        return self
