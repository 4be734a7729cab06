"""Loads classifiers from timm and torchvision."""

from typing import TYPE_CHECKING

from visaudit.models.settings import ModelOptions, Resize
from visaudit.models.sources.loaded import LoadedModel
from visaudit.models.sources.preprocessing import Preprocessing

if TYPE_CHECKING:
    from torch import nn


def load_timm(name: str, options: ModelOptions, pretrained: bool) -> LoadedModel:
    """Load a timm model with the preprocessing of its configuration."""
    import timm

    # A transformer has to be built for its size, and timm then resamples its position embeddings.
    size = options.image_size
    fixed = size and timm.is_model(name) and getattr(timm.get_pretrained_cfg(name), "fixed_input_size", False)
    network = timm.create_model(name, pretrained=pretrained, **({"img_size": size} if fixed else {}))
    return LoadedModel.with_preprocessing(network, timm_preprocessing(network), options)


def timm_preprocessing(network: "nn.Module") -> Preprocessing:
    """Return the preprocessing that a timm model was trained with."""
    import timm

    config = timm.data.resolve_model_data_config(network)
    mean, std = tuple(config["mean"]), tuple(config["std"])
    resize: Resize = "stretch" if config["crop_mode"] == "squash" else "crop"
    height, width = config["input_size"][1:]
    steps = Preprocessing(height, config["crop_pct"], config["interpolation"], mean, std, resize=resize)
    return steps.with_shape(height, width)


def load_torchvision(name: str, options: ModelOptions, pretrained: bool) -> LoadedModel:
    """Load a torchvision model with the preprocessing of its default weights."""
    from torchvision import models

    weights = models.get_model_weights(name).DEFAULT
    preset = weights.transforms()
    size, mean, std = preset.crop_size[0], tuple(preset.mean), tuple(preset.std)
    preprocessing = Preprocessing(size, size / preset.resize_size[0], preset.interpolation.value, mean, std)
    network = models.get_model(name, weights=weights if pretrained else None)
    return LoadedModel.with_preprocessing(network, preprocessing, options)
