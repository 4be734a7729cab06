"""Which network to build, and how to make a concept bottleneck of it. Checking these does not import torch."""

from collections.abc import Mapping, Set
from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field, PositiveFloat, PositiveInt, field_validator

from visaudit.models.schedule import Schedule
from visaudit.settings import Settings

DEFAULT_ENCODER = "hf:google/siglip-base-patch16-224"
_LARGEST_STATISTIC = 2
Variant = Literal["sequential", "independent", "hard", "joint", "hybrid"]


class EncoderSettings(Settings):
    """The image–text model that puts images and words in one space, and the image size to run it at."""

    encoder: str = DEFAULT_ENCODER
    encoder_size: PositiveInt | None = None


class NetworkSettings(Settings):
    model: str
    image_size: PositiveInt | None = None
    pretrained: bool = True
    weights: str | None = None


class ModelOptions(Settings):
    """What a user may say about their classifier. Each overrides what the model says of itself."""

    weights: Path | None = None
    classes: tuple[str, ...] | Path | None = None
    image_size: int | None = Field(default=None, ge=8, le=4096)
    mean: tuple[float, ...] | None = None
    std: tuple[PositiveFloat, ...] | None = None

    @field_validator("classes", mode="before")
    @classmethod
    def _in_output_order(cls, names: object) -> object:
        if isinstance(names, Mapping) and set(names.values()) == set(range(len(names))):
            return sorted(names, key=names.__getitem__)
        if isinstance(names, Set | Mapping):
            raise ValueError("give a list in the order of the outputs, or a map from names to indices")
        return names

    @field_validator("mean", "std")
    @classmethod
    def _one_per_channel(cls, values: tuple[float, ...] | None) -> tuple[float, ...] | None:
        if values is not None and len(values) not in (1, 3):
            raise ValueError("give one number or three")
        if values and max(values) > _LARGEST_STATISTIC:
            raise ValueError("give it for pixels that run from 0 to 1, so divide by 255")
        return values and values * (3 // len(values))


class HeadSettings(Settings):
    """What follows the backbone, and the two phases of training."""

    min_prevalence: Annotated[float, Field(ge=0, le=1)] = 0.01
    head_width: PositiveInt
    side_width: PositiveInt = 32  # Of the hybrid's side channel.
    concept_weight: PositiveFloat = 0.01  # In joint training, on the sum of the concepts' losses.
    validation_share: Annotated[float, Field(ge=0, le=0.5)] = 0.1
    schedule: Schedule
    label_schedule: Schedule


class BottleneckSettings(NetworkSettings, HeadSettings):
    variant: Variant = "sequential"
    checkpoint_every: PositiveInt = 2
