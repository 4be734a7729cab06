"""The schema of `params.yaml`."""

from collections.abc import Collection, Iterable
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, NonNegativeInt, PositiveInt, model_validator

from visaudit.errors import unknown_name
from visaudit.explain.behaviours import Behaviour
from visaudit.explain.settings import ExplainSettings
from visaudit.leakage.settings import LeakageSettings, ValidationSettings
from visaudit.models.schedule import Schedule
from visaudit.models.settings import BottleneckSettings, HeadSettings, NetworkSettings
from visaudit.reliance.settings import AgentSettings, DetectorSettings, PartSettings, PlantedSettings, SystemSettings
from visaudit.settings import Settings

# These become parts of file names.
Name = Annotated[str, Field(pattern=r"^[A-Za-z0-9][A-Za-z0-9_-]*$")]
Share = Annotated[float, Field(ge=0, le=1)]


def _has_placeholder(template: str) -> str:
    if "{}" not in template:
        raise ValueError("a template needs {} where the word goes")
    return template


def _require_known(what: str, used: Iterable[str], known: Collection[str]) -> None:
    for name in used:
        if name not in known:
            raise unknown_name(what, name, known)


class DatasetParams(Settings):
    format: Literal["scenes", "folders", "labelled", "cub", "coco", "rival10"]
    path: str
    images: str = "."
    annotations: tuple[str, ...] = ()
    attributes: str | None = None
    concept_labels: Literal["image", "class"] = "image"
    rename: dict[str, str] = Field(default_factory=dict)
    classes: PositiveInt | None = None
    train_per_class: NonNegativeInt | None = None
    test_per_class: NonNegativeInt | None = None


class EncoderParams(Settings):
    model: str
    image_size: PositiveInt | None = None


class ClassifierParams(NetworkSettings):
    train_on: Name | None = None
    schedule: Schedule | None = None
    head_only: bool = False

    @model_validator(mode="after")
    def _trained_fully_or_not_at_all(self) -> Self:
        if (self.train_on is None) != (self.schedule is None):
            raise ValueError("give both 'train_on' and 'schedule', or neither")
        return self


class ClassifierStudy(Settings):
    datasets: dict[Name, DatasetParams]
    classifiers: dict[Name, ClassifierParams] = Field(min_length=1)

    def image_sets(self) -> list[str]:
        return list(self.datasets)

    @model_validator(mode="after")
    def _training_sets_exist(self) -> Self:
        _require_known("dataset", (c.train_on for c in self.classifiers.values() if c.train_on), self.image_sets())
        return self


class VocabularyParams(Settings):
    words: str | None = None
    captions: str | None = None
    wordnet: str | None = None


class ExplainCase(Settings):
    dataset: Name
    zero_shot: bool = False
    behaviours: tuple[Behaviour, ...] = Field(min_length=1)


class ExplainParams(ClassifierStudy):
    vocabulary: VocabularyParams
    templates: tuple[Annotated[str, AfterValidator(_has_placeholder)], ...] = Field(min_length=1)
    cases: dict[Name, ExplainCase] = Field(min_length=1)
    study: ExplainSettings

    @model_validator(mode="after")
    def _cases_exist(self) -> Self:
        _require_known(
            "classifier", (name for name, case in self.cases.items() if not case.zero_shot), self.classifiers
        )
        _require_known("dataset", (case.dataset for case in self.cases.values()), self.datasets)
        return self


class VariantsParams(HeadSettings):
    """Every kind of bottleneck, on the main one's backbone, for each dataset."""

    seeds: PositiveInt
    frozen: bool


class LeakageParams(Settings):
    """The bottleneck is trained on the first dataset. Any others serve the comparison of variants alone."""

    datasets: dict[Name, DatasetParams] = Field(min_length=1)
    bottleneck: BottleneckSettings
    study: LeakageSettings
    variants: VariantsParams
    validation: ValidationSettings

    @property
    def dataset(self) -> str:
        return next(iter(self.datasets))


class SelectionParams(Settings):
    """Some of a dataset's images, given one label. `half` takes every second image, from the first or the second."""

    dataset: Name
    label: str | None = None
    having: str | None = None
    lacking: str | None = None
    half: Literal["first", "second"] | None = None
    limit: PositiveInt | None = None


class AuditParams(Settings):
    pool: Name
    target: str


class PlantedInParams(Settings):
    """With no classifier, reliances are planted in the detector's scores."""

    pool: Name
    classifier: Name | None = None
    detector: DetectorSettings = DetectorSettings()


class SystemsParams(Settings):
    photos: tuple[Name, ...] = Field(min_length=1)
    agent: AgentSettings
    parts: PartSettings = PartSettings()
    detector: DetectorSettings
    benchmark: SystemSettings
    real_subjects: tuple[str, ...] = ()
    clip: str = "hf:google/siglip-base-patch16-224"


class RelianceParams(ClassifierStudy):
    selections: dict[Name, tuple[SelectionParams, ...]]
    concept: str = Field(min_length=1)
    audits: dict[Name, AuditParams] = Field(min_length=1)
    agent: AgentSettings
    planted_in: PlantedInParams
    planted: PlantedSettings
    systems: SystemsParams | None

    def image_sets(self) -> list[str]:
        return [*self.datasets, *self.selections]

    @model_validator(mode="after")
    def _names_exist(self) -> Self:
        _require_known("dataset", (part.dataset for parts in self.selections.values() for part in parts), self.datasets)
        pools = [self.planted_in.pool, *(audit.pool for audit in self.audits.values())]
        _require_known("dataset", [*pools, *(self.systems.photos if self.systems else ())], self.image_sets())
        _require_known("classifier", self.audits, self.classifiers)
        _require_known("classifier", filter(None, [self.planted_in.classifier]), self.audits)
        return self


class CheckParams(Settings):
    shortcut_classifier: Name
    control_classifier: Name
    attribute: str
    min_recovery: Share
    max_false_alarms: Share


class Profile(Settings):
    only_by_name: bool = False
    seed: NonNegativeInt
    encoder: EncoderParams
    explain: ExplainParams
    leakage: LeakageParams
    reliance: RelianceParams
    check: CheckParams | None

    @model_validator(mode="after")
    def _checked_classifiers_exist(self) -> Self:
        if self.check:
            names = (self.check.shortcut_classifier, self.check.control_classifier)
            _require_known("classifier", names, self.explain.cases)
            _require_known("classifier", names, self.reliance.audits)
        return self

    def datasets(self) -> dict[str, dict[str, DatasetParams]]:
        """By study, then by name."""
        return {study: getattr(self, study).datasets for study in ("explain", "leakage", "reliance")}


class Params(Settings):
    profiles: dict[Name, Profile]
