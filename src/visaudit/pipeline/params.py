"""The parts of `params.yaml`'s schema that studies share. Each study's section is in `stages/NAME/__init__.py`."""

from collections.abc import Collection, Iterable, Mapping
from typing import Annotated, Literal, Self, TypeVar

from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveInt, model_validator

from visaudit.data.datasets import FORMATS
from visaudit.errors import unknown_name
from visaudit.models.settings import NetworkSettings, Resize, Schedule
from visaudit.settings import Settings

# These become parts of file names.
Name = Annotated[str, Field(pattern=r"^[A-Za-z0-9][A-Za-z0-9_-]*$")]
Share = Annotated[float, Field(ge=0, le=1)]


def require_known(what: str, used: Iterable[str], known: Collection[str]) -> None:
    """Refuse the first name in `used` that is not in `known`."""
    for name in used:
        if name not in known:
            raise unknown_name(what, name, known)


class DatasetParams(Settings):
    """Where a dataset is, how it is laid out, and which of its images to keep."""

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
    """The image–text encoder that a profile's studies share."""

    model: str
    image_size: PositiveInt | None = None


class ClassifierParams(NetworkSettings):
    """A classifier to examine, and how to train it first if `train_on` names an image set."""

    train_on: Name | None = None
    schedule: Schedule | None = None
    head_only: bool = False
    class_names: str | None = None
    resize: Resize | None = None  # By default, the model's own way.

    @model_validator(mode="after")
    def _trained_fully_or_not_at_all(self) -> Self:
        if (self.train_on is None) != (self.schedule is None):
            raise ValueError("give both 'train_on' and 'schedule', or neither")
        return self


class CheckParams(Settings):
    """What was planted in a profile's data, and how well the studies must recover it."""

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


class StudyParams(Settings):
    """The base of each study's section. The `data` stage prepares a field called `datasets` or `selections`."""

    def named_datasets(self) -> Mapping[str, DatasetParams]:
        """Return the study's datasets, if it has any."""
        return getattr(self, "datasets", {})

    def named_selections(self) -> Mapping[str, tuple[SelectionParams, ...]]:
        """Return the image sets that are made from parts of those datasets."""
        return getattr(self, "selections", {})

    def other_sources(self) -> Mapping[str, str]:
        """Return, by role, the paths below `DATA` that the study reads besides its datasets."""
        return {}

    def skippable_parts(self) -> Mapping[str, list[str]]:
        """Return each part of the study that can be skipped, and the image sets that it needs."""
        return {}

    def require_checkable(self, check: CheckParams) -> None:
        """Refuse a check that names something which this study should have, and lacks."""


class ClassifierStudyParams(StudyParams):
    """The section of a study that examines classifiers."""

    datasets: dict[Name, DatasetParams]
    classifiers: dict[Name, ClassifierParams] = Field(min_length=1)

    def image_sets(self) -> list[str]:
        """Return the names of the datasets and the selections."""
        return [*self.datasets, *self.named_selections()]

    def training_sets(self, classifier: str | None) -> list[str]:
        """Return the image set that the classifier is trained on, or none."""
        return [train_on] if classifier and (train_on := self.classifiers[classifier].train_on) else []

    @model_validator(mode="after")
    def _image_sets_exist(self) -> Self:
        require_known("dataset", (c.train_on for c in self.classifiers.values() if c.train_on), self.image_sets())
        selected = (part.dataset for parts in self.named_selections().values() for part in parts)
        require_known("dataset", selected, self.datasets)
        return self


_Section = TypeVar("_Section", bound=StudyParams)


class Profile(Settings):
    """The parameters of one profile. `load_profile` adds a field for each study."""

    only_by_name: bool = False
    jobs: PositiveInt = 1
    needs: Needs | None = None
    seed: NonNegativeInt
    encoder: EncoderParams
    check: CheckParams | None

    def sections(self) -> dict[str, StudyParams]:
        """Return each study's section, by the study's name."""
        return {name: value for name, value in self if isinstance(value, StudyParams)}

    def section(self, schema: type[_Section]) -> _Section:
        """Return the one section that has this schema."""
        (section,) = (section for section in self.sections().values() if isinstance(section, schema))
        return section

    @model_validator(mode="after")
    def _sections_fit(self) -> Self:
        for study, section in self.sections().items():
            if self.check:
                section.require_checkable(self.check)
            if any(dataset.optional for dataset in section.named_datasets().values()) and not section.skippable_parts():
                raise ValueError(f"the {study} study needs all its datasets. Remove 'optional'")
        return self
