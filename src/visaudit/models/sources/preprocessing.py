"""The steps from a photo to a network's input, and their description. Importing this does not import torch."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, fields, replace
from typing import TYPE_CHECKING, Self

from visaudit.errors import InputError
from visaudit.models.settings import Channels, ModelOptions, Resize

if TYPE_CHECKING:
    from PIL import Image
    from torch import Tensor, nn


@dataclass(frozen=True)
class Preprocessing:
    """The usual preprocessing: resize to `size / crop_share`, crop the centre, and normalise.

    Attributes:
        size: The input's height, and also its width unless `width` is set.
        resize: Whether the resized photo covers that shape, is stretched to it, or lies inside it on black.
        channels: The order of the colours, which `mean` and `std` follow too.
        one_channel: Whether the input has a single grey channel, in place of three.
    """

    size: int
    crop_share: float
    interpolation: str
    mean: tuple[float, ...]
    std: tuple[float, ...]
    width: int | None = None
    resize: Resize = "crop"
    channels: Channels = "rgb"
    one_channel: bool = False

    def __repr__(self) -> str:
        # The cache's keys include this, so a step that is left at its default must not show.
        shown = [field.name for field in fields(self) if getattr(self, field.name) != field.default]
        return f"Preprocessing({', '.join(f'{name}={getattr(self, name)!r}' for name in shown)})"

    @property
    def shape(self) -> tuple[int, int]:
        """The input's height and width."""
        return self.size, self.width or self.size

    @property
    def resizing_text(self) -> str:
        """The resizing in words."""
        central = f"the central {self.crop_share:.0%}"
        if self.resize == "crop":
            return f"{describe_shape(self.shape)}, {central}"
        whole = "stretched" if self.resize == "stretch" else "padded with black"
        return f"{describe_shape(self.shape)}, {whole}" + (f", {central}" if self.crop_share < 1 else "")

    @property
    def text(self) -> str:
        """All the steps in words."""
        colours = describe_channels(self.channels, self.one_channel)
        return colours + describe_preprocessing(self.resizing_text, self.mean, self.std)

    def with_shape(self, height: int, width: int) -> Self:
        """Return the same steps for an input of another shape."""
        return replace(self, size=height, width=None if width == height else width)

    def with_options(self, options: ModelOptions) -> Self:
        """Return the steps as changed by the user's options."""
        steps = self.with_shape(*(options.input_shape or self.shape))
        if options.resize:
            steps = replace(steps, resize=options.resize, crop_share=self.crop_share if options.resize == "crop" else 1)
        channels = options.channels or self.channels
        return replace(steps, mean=options.mean or self.mean, std=options.std or self.std, channels=channels)

    def fit(self, image: Image.Image) -> Image.Image:
        """Return the image in the input's shape."""
        from torchvision.transforms.v2 import InterpolationMode, functional

        size = [int(side / self.crop_share) for side in self.shape]
        if self.resize == "crop" and self.width is None:
            size = size[:1]
        elif self.resize != "stretch":
            scales = (size[0] / image.height, size[1] / image.width)
            scale = max(scales) if self.resize == "crop" else min(scales)
            size = [max(1, round(side * scale)) for side in (image.height, image.width)]
        resized = functional.resize(image, size, InterpolationMode(self.interpolation))
        return functional.center_crop(resized, list(self.shape))  # This pads what is too small.

    def pixels(self, image: Image.Image) -> Tensor:
        """Return the resized and cropped image as uint8, in which a whole training set fits in memory."""
        from torchvision.transforms.v2 import functional

        return functional.pil_to_tensor(self.fit(in_channels(image, self.channels)))

    def normalise(self, pixels: Tensor) -> Tensor:
        """Return a batch of `pixels` as the network's input, laid out channels last."""
        import torch
        from torchvision.transforms.v2 import functional

        normalised: Tensor = functional.normalize(pixels / 255, list(self.mean), list(self.std))
        return normalised[:, :1] if self.one_channel else normalised.contiguous(memory_format=torch.channels_last)

    def prepare(self, image: Image.Image) -> Tensor:
        """Return one image as the network's input."""
        return self.normalise(self.pixels(image)[None])[0]


IMAGENET = Preprocessing(224, 0.875, "bilinear", (0.485, 0.456, 0.406), (0.229, 0.224, 0.225))


def in_channels(image: Image.Image, channels: Channels | None) -> Image.Image:
    """Return an RGB image with its colours reversed for "bgr", or as three equal channels for "grey"."""
    from PIL import Image

    if channels == "bgr":
        return Image.merge("RGB", image.split()[::-1])
    return image.convert("L").convert("RGB") if channels == "grey" else image


def photo_changes(options: ModelOptions) -> tuple[Callable[[Image.Image], Image.Image], str]:
    """Return what the options do to a photo for a model that takes any size, and their resizing in words, if any."""
    if options.image_size is None:
        options.refuse(("resize",), "this model takes photos of any size, and no --image-size is given")
        return lambda image: in_channels(image, options.channels), ""
    steps = replace(IMAGENET, crop_share=1, resize="stretch").with_options(options)
    return lambda image: in_channels(steps.fit(image), options.channels), steps.resizing_text


def first_layer_channels(network: nn.Module) -> int | None:
    """Return how many channels the network's first convolution takes, or None if it has none."""
    from torch import nn

    return next((layer.in_channels for layer in network.modules() if isinstance(layer, nn.Conv2d)), None)


def channels_for(count: int | None, options: ModelOptions) -> tuple[Channels, bool]:
    """Return the colours for a model that takes `count` channels, and whether they are a single channel."""
    if count not in (None, 1, 3):
        raise InputError(f"the model takes {count} channels, and photos have 1 or 3. Prepare its input in a factory")
    if count == 1 and options.channels not in (None, "grey"):
        raise InputError(f"the model takes one channel, so --channels {options.channels} cannot apply. Leave it out")
    channels = options.channels or ("grey" if count == 1 else "rgb")
    return channels, channels == "grey" and count != 3


def describe_channels(channels: Channels | None, one_channel: bool = False) -> str:
    """Return the words that go before a preprocessing's description, which are none for RGB."""
    if channels == "grey":
        return "greyscale, " if one_channel else "greyscale in three channels, "
    return "BGR, " if channels == "bgr" else ""


def describe_shape(shape: tuple[int, int]) -> str:
    """Return an input's height and width in words."""
    return f"{shape[0]} px" if shape[0] == shape[1] else f"{shape[0]} px high and {shape[1]} px wide"


def describe_preprocessing(resizing: str, mean: tuple[float, ...], std: tuple[float, ...]) -> str:
    """Return a preprocessing in words. The cache's keys include them, so a new wording would empty the cache."""
    means, deviations = (", ".join(f"{value:g}" for value in values) for values in (mean, std))
    return f"{resizing}; mean {means}; standard deviation {deviations}"
