"""The options of the explanation study, and their defaults."""

from typing import Annotated, Literal, NamedTuple, Self, get_args

from pydantic import AfterValidator, Field, NonNegativeFloat, PositiveFloat, PositiveInt, model_validator

from visaudit.data.settings import PhotoOptions
from visaudit.settings import Settings


class EraserTraits(NamedTuple):
    """What the rest of the study needs to know about an eraser."""

    title: str  # Its name in figures and messages.
    additive: bool  # Each concept moves the logits by a fixed amount, as the smallest and robust searches need.
    needs_independence: bool = False  # The concepts must be linearly independent, so no more than the dimensions.
    fitted: bool = False  # It is fitted on a sample of embeddings, which must outnumber the concepts.
    lossy: bool = False  # It changes an embedding even when nothing is erased.
    letter: str | None = None  # Its letter in the file names of the paper's code, if that code has it.


ERASERS = {
    "ortho": EraserTraits("Ortho", additive=True, needs_independence=True, letter="O"),
    "splice": EraserTraits("SpLiCE", additive=True, lossy=True, letter="S"),
    "leace": EraserTraits("LEACE", additive=False, needs_independence=True, fitted=True, letter="L"),
}
ADDITIVE_ERASERS = " or ".join(name for name, eraser in ERASERS.items() if eraser.additive)


def _known_eraser(name: str) -> str:
    if name not in ERASERS:
        raise ValueError(f"give one of {', '.join(ERASERS)}")
    return name


EraserName = Annotated[str, AfterValidator(_known_eraser)]
Algorithm = Literal["xpenum", "xpsatenum", "naive", "smallest", "robust"]
BehaviourKind = Literal["predicted", "correct", "missed", "wrong", "confused", "false_alarm"]
Setup = Literal["vision-model", "zero-shot"]
VocabularyKind = Literal["photos", "paper"]
Shrink = Literal["minimal", "paper"]
_Erasers = Annotated[tuple[EraserName, ...], Field(min_length=1)]
_Algorithms = Annotated[tuple[Algorithm, ...], Field(min_length=1)]
_Cosine = Annotated[float, Field(gt=0, le=1)]

# The paper's algorithms, with their titles. They list many explanations of an image, and work with every eraser.
ENUMERATORS = {"xpenum": "XpEnum", "xpsatenum": "XpSatEnum", "naive": "NaiveEnum"}


def _suits(eraser: EraserName, algorithm: Algorithm) -> bool:
    return ERASERS[eraser].additive or algorithm in ENUMERATORS


class SearchOptions(Settings):
    """The limits of a search, whatever its eraser and algorithm."""

    depth: PositiveInt = 2
    iterations: int = Field(default=250, gt=0, le=100_000)
    shrink: Shrink = "minimal"
    timeout: PositiveFloat | None = None
    solver_seconds: PositiveFloat = 5.0


class SearchSettings(SearchOptions):
    """One search, with one eraser and one algorithm."""

    eraser: EraserName = "ortho"
    algorithm: Algorithm = "xpenum"

    @model_validator(mode="after")
    def _eraser_suits_algorithm(self) -> Self:
        if not _suits(self.eraser, self.algorithm):
            raise ValueError(f"the '{self.algorithm}' algorithm needs an additive eraser: {ADDITIVE_ERASERS}")
        return self


class ArraySettings(SearchSettings):
    """The options of `visaudit explain arrays`."""

    normalise: bool = False


class ExplainSettings(SearchOptions):
    """The whole study of a behaviour. These defaults are those of the paper's code, and `params.yaml` starts there."""

    erasers: _Erasers = ("ortho", "splice", "leace")
    algorithms: _Algorithms = get_args(Algorithm)
    concepts: PositiveInt = 200
    max_images: PositiveInt = 185
    fit_images: int = Field(default=500, ge=2)
    dimensions: PositiveInt | None = None
    max_word_cosine: _Cosine = 0.9
    normalise: bool = False
    ridge: NonNegativeFloat = 0.01
    judge: str | None = Field(default=None, pattern=r"^(anthropic|openai):.+$")

    @model_validator(mode="after")
    def _has_a_search(self) -> Self:
        if not self.searches():
            raise ValueError(f"the 'smallest' and 'robust' algorithms need an additive eraser: {ADDITIVE_ERASERS}")
        return self

    def searches(self) -> list[SearchSettings]:
        """Return each eraser with each algorithm that suits it. XpEnum comes before XpSatEnum, which builds on it."""
        options = self.model_dump(include=set(SearchOptions.model_fields))
        return [
            SearchSettings(eraser=eraser, algorithm=algorithm, **options)
            for eraser in dict.fromkeys(self.erasers)
            for algorithm in get_args(Algorithm)
            if algorithm in self.algorithms and _suits(eraser, algorithm)
        ]


class CommandSettings(ExplainSettings):
    """The defaults of `visaudit explain run`, whose vocabulary suits the default encoder."""

    concepts: PositiveInt = 300
    dimensions: PositiveInt | None = 512
    max_word_cosine: _Cosine = 0.93


class ApiSettings(CommandSettings):
    """The defaults of `visaudit.audit_explanations`, which runs only the quickest searches."""

    erasers: _Erasers = ("ortho",)
    algorithms: _Algorithms = ("xpenum", "naive")


class FolderSettings(PhotoOptions):
    """What `visaudit explain run` explains in a folder of images, and how it prepares the classifier and the words."""

    setup: Setup = "vision-model"
    behaviour: BehaviourKind = "correct"
    vocabulary: VocabularyKind = "photos"
    groups: str | None = None  # A column of the folder's labels.csv.
    fine_tune: PositiveInt | None = None  # The number of epochs.
    paper_epochs: PositiveInt = 5  # The same for one of the paper's models, when it is given no weights.
    learning_rate: PositiveFloat = 0.05
    templates: tuple[str, ...] = ("a photo of {}.",)
    min_images: PositiveInt = 10


class ApiFolderSettings(FolderSettings):
    """The same for `visaudit.audit_explanations`, whose default behaviour needs no true classes."""

    behaviour: BehaviourKind = "predicted"


class ControlSettings(Settings):
    """How a user's rules are tested against random directions."""

    level: float = 0.01  # For all the rules of `visaudit explain run` together. An audit has its own.
    draws: PositiveInt = 19
    rule_words: PositiveInt = 2  # The most that a rule has.
    max_choosing: PositiveInt = 60  # So many of a behaviour's photos choose its rules.
    max_held_out: PositiveInt = 120


class LeadingRuleSettings(Settings):
    """How `visaudit audit` finds the leading rules of each class and confusion."""

    eraser: EraserName = "ortho"
    min_photos: PositiveInt = 60  # In the whole folder.
    min_predicted: PositiveInt = 6  # A behaviour with fewer photos is not explained.
    examples: PositiveInt = 6
