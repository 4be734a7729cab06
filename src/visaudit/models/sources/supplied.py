"""Decides the preprocessing of a model that a user supplies, for which no library has one on record."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from PIL import Image
from torch import nn

from visaudit.errors import InputError
from visaudit.models.settings import ModelOptions
from visaudit.models.sources.loaded import LoadedModel
from visaudit.models.sources.preprocessing import (
    Preprocessing,
    describe_channels,
    describe_shape,
    first_layer_channels,
    in_channels,
)


def with_supplied_preprocessing(
    network: nn.Module,
    prepare: Callable[[Image.Image], Any] | None,
    options: ModelOptions,
    default: Preprocessing,
    known: bool,
    input_shape: tuple[int | None, ...] = (None, None, None),
) -> LoadedModel:
    """Pair a network with the user's `prepare` or, if there is none or the options replace it, with `default`.

    Args:
        known: Whether `default` is known to be the model's. If not, a warning says what was assumed.
        input_shape: The channels, height and width, where the model fixes them.
    """
    if prepare is not None and not replaces_preprocessing(options):
        text = describe_channels(options.channels) + "its own"
        return LoadedModel(network, lambda image: prepare(in_channels(image, options.channels)), text)

    count, height, width = input_shape
    if height and width:
        if options.input_shape not in (None, (height, width)):
            raise InputError(
                f"the model takes only images of {describe_shape((height, width))}. Leave out --image-size"
            )
        default = default.with_shape(height, width)
    # A module may make a grey image of a colour one before its first convolution, which only its owner knows.
    if count is None and options.channels in ("rgb", "bgr") and first_layer_channels(network) == 1:
        count = 3
    loaded = LoadedModel.with_preprocessing(network, default, options, count)

    unsettled = {
        "--image-size": not (options.image_size or (height and width)),
        "--mean": not options.mean and default.std[0] != 1 / 255,
        "--std": not options.std and default.std[0] != 1 / 255,
        "--resize": bool(height and width) and not options.resize,  # Such a model is often meant for stretched photos.
    }
    if known or not (flags := [flag for flag, open_question in unsettled.items() if open_question]):
        return loaded
    cause = "The model came without its preprocessing" if prepare is None else "Options replace the preprocessing"
    listed = " and ".join(filter(None, (", ".join(flags[:-1]), flags[-1])))
    warning = (
        f"{cause}, so this was assumed: {loaded.preprocessing_text}. "
        f"If that is wrong, return it with the model, or give {listed}."
    )
    return replace(loaded, warnings=(warning,))


def replaces_preprocessing(options: ModelOptions) -> bool:
    """Return whether the options take the place of a preprocessing that came with the model."""
    return bool(options.image_size or options.resize or options.mean or options.std)
