"""The schema of `params.yaml`."""

from collections.abc import Collection, Iterable
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, NonNegativeFloat, NonNegativeInt, PositiveInt, model_validator

from visaudit.data.datasets import FORMATS
from visaudit.errors import unknown_name
from visaudit.models.settings import BottleneckSettings, HeadSettings, NetworkSettings, Schedule
from visaudit.settings import Settings
from visaudit.studies.concepts.settings import ConceptsCase
from visaudit.studies.explain.method.behaviours import Behaviour
from visaudit.studies.explain.settings import ExplainSettings
from visaudit.studies.find.settings import FindPart
from visaudit.studies.leakage.settings import LeakageSettings, ValidationSettings
from visaudit.studies.reliance.settings import (
    AgentSettings,
    DetectorSettings,
    PartSettings,
    PlantedSettings,
    SystemSettings,
)
from visaudit.studies.reliance.systems import System, benchmark_systems

# These become parts of file names.
Name = Annotated[str, Field(pattern=r"^[A-Za-z0-9][A-Za-z0-9_-]*$")]
Share = Annotated[float, Field(ge=0, le=1)]


PLANTED = "the planted reliances"


def audit_of(classifier: str) -> str:
    return f"the reliance audit of '{classifier}'"


def _named(system: System) -> str:
    return f"{system.object} {system.bias}"


def _has_placeholder(template: str) -> str:
    if "{}" not in template:
        raise ValueError("a template needs {} where the word goes")
    return template


def _require_known(what: str, used: Iterable[str], known: Collection[str]) -> None:
    for name in used:
        if name not in known:
            raise unknown_name(what, name, known)


class DatasetParams(Settings):
    format: Literal[FORMATS]  # type: ignore[valid-type]
    path: str
    optional: bool = False
    only: str | None = None
    images: str = "."
    annotations: tuple[str, ...] = ()
    source: str | None = None
    attributes: str | None = None
    caption_concepts: str | None = None
    concept_labels: Literal["image", "class"] = "image"
    rename: dict[str, str] = Field(default_factory=dict)
    classes: PositiveInt | None = None
    train_per_class: NonNegativeInt | None = None
    test_per_class: NonNegativeInt | None = None


class SelectionParams(Settings):
    """Some of a dataset's images, given one label. `half` takes every second image, from the first or the second."""

    dataset: Name
    label: str | None = None
    having: str | None = None
    lacking: str | None = None
    half: Literal["first", "second"] | None = None
    limit: PositiveInt | None = None


class EncoderParams(Settings):
    model: str
    image_size: PositiveInt | None = None


class ClassifierParams(NetworkSettings):
    train_on: Name | None = None
    schedule: Schedule | None = None
    head_only: bool = False
    class_names: str | None = None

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

    def training_sets(self, classifier: str | None) -> list[str]:
        return [train_on] if classifier and (train_on := self.classifiers[classifier].train_on) else []

    @model_validator(mode="after")
    def _training_sets_exist(self) -> Self:
        _require_known("dataset", (c.train_on for c in self.classifiers.values() if c.train_on), self.image_sets())
        return self


class SelectingStudy(ClassifierStudy):
    selections: dict[Name, tuple[SelectionParams, ...]] = Field(default_factory=dict)

    def image_sets(self) -> list[str]:
        return [*self.datasets, *self.selections]

    @model_validator(mode="after")
    def _selected_sets_exist(self) -> Self:
        _require_known("dataset", (part.dataset for parts in self.selections.values() for part in parts), self.datasets)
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
    only: tuple[str, ...] = ()
    agent: AgentSettings
    parts: PartSettings = PartSettings()
    detector: DetectorSettings
    benchmark: SystemSettings
    real_subjects: tuple[str, ...] = ()
    clip: str = "hf:google/siglip-base-patch16-224"

    def chosen_systems(self) -> list[System]:
        """All, or those that `only` names by object and attribute, such as "bus red"."""
        return [system for system in benchmark_systems() if not self.only or _named(system) in self.only]

    @model_validator(mode="after")
    def _systems_exist(self) -> Self:
        _require_known("system", self.only, [_named(system) for system in benchmark_systems()])
        return self


class RelianceParams(SelectingStudy):
    concept: str = Field(min_length=1)
    audits: dict[Name, AuditParams] = Field(min_length=1)
    agent: AgentSettings
    planted_in: PlantedInParams
    planted: PlantedSettings
    systems: SystemsParams | None

    def uses(self) -> dict[str, list[str]]:
        """Each piece of the study that can be skipped, and the image sets that it needs."""
        return {
            **{audit_of(name): [audit.pool, *self.training_sets(name)] for name, audit in self.audits.items()},
            PLANTED: [self.planted_in.pool, *self.training_sets(self.planted_in.classifier)],
            **{
                f"the benchmark's photos from '{name}'": [name]
                for name in (self.systems.photos if self.systems else ())
            },
        }

    @model_validator(mode="after")
    def _names_exist(self) -> Self:
        pools = [self.planted_in.pool, *(audit.pool for audit in self.audits.values())]
        _require_known("dataset", [*pools, *(self.systems.photos if self.systems else ())], self.image_sets())
        _require_known("classifier", self.audits, self.classifiers)
        _require_known("classifier", filter(None, [self.planted_in.classifier]), self.audits)
        return self


class FindParams(Settings):
    """`official` is the folder of FIND's records, below the datasets' own."""

    official: str | None
    parts: dict[Name, FindPart] = Field(min_length=1)

    @model_validator(mode="after")
    def _records_are_named(self) -> Self:
        if self.official is None and any(part.source == "official" for part in self.parts.values()):
            raise ValueError("a part's source is 'official'. Name the records' folder in 'official'")
        return self


class ConceptsParams(SelectingStudy):
    cases: dict[Name, ConceptsCase] = Field(min_length=1)

    def uses(self) -> dict[str, list[str]]:
        return {
            f"the concepts case '{name}'": [*case.probes, *self.training_sets(case.classifier)]
            for name, case in self.cases.items()
        }

    @model_validator(mode="after")
    def _names_exist(self) -> Self:
        _require_known("classifier", (case.classifier for case in self.cases.values()), self.classifiers)
        _require_known("dataset", (name for case in self.cases.values() for name in case.probes), self.image_sets())
        return self


class CheckParams(Settings):
    shortcut_classifier: Name
    control_classifier: Name
    withheld_case: Name
    attribute: str
    min_recovery: Share
    max_false_alarms: Share


class Needs(Settings):
    """What the preflight asks of the machine, and the rates that it cannot measure."""

    gpu_gigabytes: dict[Name, NonNegativeFloat]
    disk_gigabytes: NonNegativeFloat
    gated_models: tuple[str, ...] = ()
    dollars_per_round: NonNegativeFloat = 0
    minutes_per_round: tuple[NonNegativeFloat, NonNegativeFloat] = (0, 0)
    dollars_per_million_tokens: NonNegativeFloat = 0


class Profile(Settings):
    only_by_name: bool = False
    needs: Needs | None = None
    seed: NonNegativeInt
    encoder: EncoderParams
    explain: ExplainParams
    leakage: LeakageParams
    reliance: RelianceParams
    find: FindParams
    concepts: ConceptsParams
    check: CheckParams | None

    @model_validator(mode="after")
    def _checked_classifiers_exist(self) -> Self:
        if self.check:
            names = (self.check.shortcut_classifier, self.check.control_classifier)
            _require_known("classifier", names, self.explain.cases)
            _require_known("classifier", names, self.reliance.audits)
            _require_known("case", [self.check.withheld_case], self.concepts.cases)
        return self

    @model_validator(mode="after")
    def _only_some_studies_can_skip(self) -> Self:
        if any(dataset.optional for study in (self.explain, self.leakage) for dataset in study.datasets.values()):
            raise ValueError("the explain and leakage studies need all their datasets. Remove 'optional'")
        return self

    def datasets(self) -> dict[str, dict[str, DatasetParams]]:
        """By study, then by name."""
        return {study: getattr(self, study).datasets for study in ("explain", "leakage", "reliance", "concepts")}


class Params(Settings):
    profiles: dict[Name, Profile]
