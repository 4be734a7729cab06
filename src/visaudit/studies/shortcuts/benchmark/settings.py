"""The options of the benchmark, with their defaults."""

from typing import Annotated, Literal

from pydantic import Field, PositiveFloat, PositiveInt

from visaudit.edits.settings import MaskSettings, Segmenter
from visaudit.models.settings import NetworkSettings, Schedule
from visaudit.settings import Settings

BACKGROUND = "background"  # The one mark that is no function of a photo alone.
PhotoCount = Annotated[int, Field(ge=12)]
# Two classes by name, each with the dataset's classes that it joins.
TwoClasses = Annotated[dict[str, Annotated[tuple[str, ...], Field(min_length=1)]], Field(min_length=2, max_length=2)]


class BackgroundSettings(Settings):
    """The scenery that objects are pasted on. The second of the `classes` is the mark."""

    dataset: str
    classes: TwoClasses


class PairSettings(Settings):
    """Two classes of a dataset. The second is the one that gets the mark.

    Attributes:
        size: The side of the square photos, in pixels.
        audit: How many photos of each class are set aside for audits. `train` and `test` are further photos.
        segmented: How many of a class's audit photos get a mask, if not all of them.
    """

    dataset: str
    classes: TwoClasses
    size: int = Field(default=96, ge=16)
    audit: PhotoCount = 100
    train: int = Field(default=60, ge=4)
    test: int = Field(default=60, ge=2)
    segmenter: Segmenter = MaskSettings().segmenter
    segmented: PositiveInt | None = None
    backgrounds: BackgroundSettings | None = None


class _Bias(Settings):
    pair: str
    correlation: float = Field(default=1.0, gt=0.5, le=1)
    training: Literal["head", "whole"] = "head"
    segment_marked: bool = False


class Case(_Bias):
    """A shortcut model and its twin.

    `correlation` is the share of the second class that has the mark, and of the first that lacks it. With
    `segment_marked`, both models are also audited with masks that were found in the marked photos themselves.
    """

    mark: str

    @property
    def name(self) -> str:
        """The name of the case in tables and folders."""
        return f"{self.pair}_{self.mark}_{100 * self.correlation:.0f}_{self.training}"


class CaseGroup(_Bias):
    """Cases that differ only in their mark."""

    marks: tuple[str, ...] = Field(min_length=1)

    def cases(self) -> list[Case]:
        """Return a case for each mark."""
        return [Case(mark=mark, **self.model_dump(exclude={"marks"})) for mark in self.marks]


class TrainingSettings(Settings):
    """The network that models start from, and how they are trained.

    A head is a logistic regression with the inverse penalty `head_c`. `schedule` is for models that are trained whole.
    The network sees each photo whole, and at the photo's size unless it has an `image_size`.
    """

    network: NetworkSettings
    schedule: Schedule
    head_c: PositiveFloat = 1.0


class AuditTerms(Settings):
    """How many photos of a class every model is audited on, and at which level.

    The default level is what an audit of two classes leaves for the pair, after a test within each class.
    """

    photos: PhotoCount = 40
    level: float = Field(default=0.01 / 3, gt=0, le=0.5)


class NullSettings(Settings):
    """The audits with shuffled labels, which are shared equally among small models that do use a mark."""

    audits: PositiveInt = 300
    cases: tuple[Case, ...] = Field(min_length=1)
    training: TrainingSettings


class BaselineSettings(Settings):
    """The other methods. `encoder_size` overrides the size at which the profile's encoder runs."""

    encoder_size: PositiveInt | None = None
