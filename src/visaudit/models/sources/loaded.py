"""What a model source returns: a network and its preprocessing. Importing this does not import torch."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Self

from visaudit.models.settings import ModelOptions

if TYPE_CHECKING:
    from PIL import Image
    from torch import Tensor, nn


@dataclass(frozen=True)
class Preprocessing:
    """The usual preprocessing: resize the shorter side to `size / crop_share`, crop the centre, and normalise."""

    size: int
    crop_share: float
    interpolation: str
    mean: tuple[float, ...]
    std: tuple[float, ...]

    def pixels(self, image: Image.Image) -> Tensor:
        """Return the resized and cropped image as uint8, in which a whole training set fits in memory."""
        from torchvision.transforms.v2 import InterpolationMode, functional

        resized = functional.resize(image, [int(self.size / self.crop_share)], InterpolationMode(self.interpolation))
        return functional.pil_to_tensor(functional.center_crop(resized, [self.size, self.size]))

    def normalise(self, pixels: Tensor) -> Tensor:
        """Return a batch of `pixels` as the network's input, laid out channels last."""
        import torch
        from torchvision.transforms.v2 import functional

        normalised: Tensor = functional.normalize(pixels / 255, list(self.mean), list(self.std))
        return normalised.contiguous(memory_format=torch.channels_last)


@dataclass(frozen=True)
class LoadedModel:
    """A network, and all that its source knows about it.

    Attributes:
        network: The whole model, from a batch of images to class scores.
        prepare: Turns one PIL image into the network's input.
        preprocessing_text: Describes `prepare`, for reports and for the cache's keys.
        preprocessing: The steps of `prepare`, if they are the usual ones.
        class_names: The names of the outputs, if the source has them.
        independent: Whether each class has a separate sigmoid, in place of one softmax.
        name: What messages call the model. `load_model` fills in this field and those below.
        code: The user's source code, which shapes the outputs as the weights do.
        returns_logits: Whether the outputs are known to be logits.
        weights_text: Which of a checkpoint's weights were loaded, where it held several sets.
        warnings: Sentences about guesses that could be wrong, each with the option that settles it.
    """

    network: nn.Module
    prepare: Callable[[Image.Image], Any]
    preprocessing_text: str
    preprocessing: Preprocessing | None = None
    class_names: tuple[str, ...] = ()
    independent: bool = False
    name: str = "the model"
    code: str = ""
    returns_logits: bool = False
    weights_text: str = ""
    warnings: tuple[str, ...] = ()

    @classmethod
    def with_preprocessing(cls, network: nn.Module, default: Preprocessing, options: ModelOptions) -> Self:
        """Pair a network with its default preprocessing, as changed by the user's options."""
        from torch import nn

        size, mean, std = options.image_size or default.size, options.mean or default.mean, options.std or default.std
        steps = replace(default, size=size, mean=mean, std=std)
        text = describe_preprocessing(f"{size} px, the central {steps.crop_share:.0%}", mean, std)

        def prepare(image: Image.Image) -> Tensor:
            return steps.normalise(steps.pixels(image)[None])[0]

        first = next((layer for layer in network.modules() if isinstance(layer, nn.Conv2d)), None)
        if first is not None and first.in_channels == 1:
            return cls(network, lambda image: prepare(image.convert("L").convert("RGB"))[:1], f"greyscale, {text}")
        return cls(network, prepare, text, steps)


def describe_preprocessing(resizing: str, mean: tuple[float, ...], std: tuple[float, ...]) -> str:
    """Return a preprocessing in words. The cache's keys include them, so a new wording would empty the cache."""
    means, deviations = (", ".join(f"{value:g}" for value in values) for values in (mean, std))
    return f"{resizing}; mean {means}; standard deviation {deviations}"
