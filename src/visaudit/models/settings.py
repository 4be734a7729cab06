"""The settings that choose, build and train a network. Checking them does not import torch."""

import math
from collections.abc import Iterable, Mapping, Set
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt, field_validator

from visaudit.errors import InputError
from visaudit.settings import Settings

DEFAULT_ENCODER = "hf:google/siglip-base-patch16-224"
_LARGEST_STATISTIC = 2
_WARM_UP_SHARE = 0.1
Variant = Literal["sequential", "independent", "hard", "joint", "hybrid"]
Activation = Literal["softmax", "sigmoid"]
Channels = Literal["rgb", "bgr", "grey"]
Resize = Literal["crop", "stretch", "pad"]
_Side = Annotated[int, Field(ge=8, le=4096)]


class EncoderSettings(Settings):
    """The image–text model that puts images and words in one space, and the image size to run it at."""

    encoder: str = DEFAULT_ENCODER
    encoder_size: PositiveInt | None = None


class NetworkSettings(Settings):
    """The network that training starts from: pretrained, random, or from a file of `weights`."""

    model: str
    image_size: PositiveInt | None = None
    pretrained: bool = True
    weights: str | None = None


class ModelOptions(Settings):
    """What a user may say about their classifier. Each option overrides what the model says of itself.

    Attributes:
        weights_entry: Which weights of a checkpoint to take: "raw", "averaged", or the name of an entry.
        output: Which of several outputs holds the class scores, by position or name.
        activation: Whether the classes share one softmax, or each has a sigmoid.
        image_size: The side of a square input, or its height and width.
        resize: Whether a photo's centre is cropped, or the whole photo is stretched or padded to the input's shape.
    """

    weights: Path | None = None
    weights_entry: str | None = None
    output: str | None = Field(default=None, coerce_numbers_to_str=True)
    activation: Activation | None = None
    channels: Channels | None = None
    resize: Resize | None = None
    classes: tuple[str, ...] | Path | None = None
    image_size: _Side | tuple[_Side, _Side] | None = None
    mean: tuple[float, ...] | None = None
    std: tuple[PositiveFloat, ...] | None = None

    @property
    def input_shape(self) -> tuple[int, int] | None:
        """The height and width that `image_size` stands for."""
        return (self.image_size, self.image_size) if isinstance(self.image_size, int) else self.image_size

    def refuse(self, names: Iterable[str], reason: str) -> None:
        """Refuse the first of these options that is given, because it cannot apply for this reason."""
        for name in names:
            if getattr(self, name) is not None:
                raise InputError(f"--{name.replace('_', '-')} cannot apply, because {reason}. Leave it out")

    @field_validator("classes", mode="before")
    @classmethod
    def _in_output_order(cls, names: object) -> object:
        if isinstance(names, Mapping) and set(names.values()) == set(range(len(names))):
            return sorted(names, key=names.__getitem__)
        if isinstance(names, Mapping) and set(names) == set(range(len(names))):  # As Hugging Face's id2label.
            return [names[index] for index in range(len(names))]
        if isinstance(names, Set | Mapping):
            raise ValueError(
                "give a list in the order of the outputs, or a map from names to indices that count from 0"
            )
        return names

    @field_validator("mean", "std", mode="before")
    @classmethod
    def _as_numbers(cls, values: Any) -> object:
        values = values.tolist() if hasattr(values, "tolist") else values
        return [values] if isinstance(values, int | float) else values

    @field_validator("mean", "std")
    @classmethod
    def _one_per_channel(cls, values: tuple[float, ...] | None) -> tuple[float, ...] | None:
        if values is not None and len(values) not in (1, 3):
            raise ValueError("give one number or three")
        if values and max(values) > _LARGEST_STATISTIC:
            raise ValueError("give it for pixels that run from 0 to 1, so divide by 255")
        return values and values * (3 // len(values))


class Schedule(Settings):
    """How long, and with which optimiser, to train a network."""

    epochs: PositiveInt
    optimiser: Literal["sgd", "adamw"]
    learning_rate: PositiveFloat
    weight_decay: NonNegativeFloat = 0.0
    batch_size: int = Field(default=32, ge=4)
    decay: Literal["none", "cosine"] = "none"
    precision: Literal["auto", "float32", "bfloat16", "float16"] = "auto"  # "auto" is mixed on CUDA only.

    def rate_factor(self, share_done: float) -> float:
        """Return the multiplier of the learning rate. A cosine decay starts with a linear warm-up."""
        if self.decay == "none":
            return 1.0
        return min(1.0, 0.1 + share_done / _WARM_UP_SHARE) * (1 + math.cos(math.pi * share_done)) / 2


class HeadSettings(Settings):
    """The layers of a concept bottleneck that follow its backbone, and the two phases of its training."""

    min_prevalence: Annotated[float, Field(ge=0, le=1)] = 0.01
    head_width: PositiveInt
    side_width: PositiveInt = 32  # Of the hybrid's side channel.
    concept_weight: PositiveFloat = 0.01  # In joint training, on the sum of the concepts' losses.
    validation_share: Annotated[float, Field(ge=0, le=0.5)] = 0.1
    schedule: Schedule
    label_schedule: Schedule


class BottleneckSettings(NetworkSettings, HeadSettings):
    """All that decides how a concept bottleneck is built and trained. A checkpoint is kept every few epochs."""

    variant: Variant = "sequential"
    checkpoint_every: PositiveInt = 2
