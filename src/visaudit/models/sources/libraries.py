"""Loads classifiers from timm, and classifiers and detectors from torchvision."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any

from visaudit.errors import InputError, unknown_name
from visaudit.models.settings import ModelOptions, Resize
from visaudit.models.sources.loaded import LoadedModel
from visaudit.models.sources.preprocessing import Preprocessing

if TYPE_CHECKING:
    from torch import nn

_RESCALING = ("inception_v3", "googlenet")
_RESCALING_WARNING = (
    "torchvision's pretrained {0} rescales its input (transform_input), which weights do not record. These are taken "
    "to be fine-tuned from it. If they were trained from scratch, build the model in a factory."
)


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

    if (name := name.lower()) in models.list_models(models.detection):
        from visaudit.models.sources.detection import load_torchvision_detector

        return load_torchvision_detector(name, options, pretrained)
    if name not in models.list_models():
        raise unknown_name("torchvision model", name, models.list_models(models))
    weights = models.get_model_weights(name).DEFAULT
    if not hasattr(preset := weights.transforms(), "crop_size"):
        raise InputError(f"torchvision:{name} is neither a classifier nor a detector. Choose one that is")
    size, mean, std = preset.crop_size[0], tuple(preset.mean), tuple(preset.std)
    preprocessing = Preprocessing(size, size / preset.resize_size[0], preset.interpolation.value, mean, std)
    built: dict[str, Any] = {}
    if options.weights and name in _RESCALING:  # The auxiliary heads serve training alone, and are often left out.
        built = {"transform_input": True, "aux_logits": False, "init_weights": False}
    elif name.startswith("vit_") and options.weights and isinstance(options.image_size, int):
        built = {"image_size": options.image_size}
    network = models.get_model(name, weights=weights if pretrained else None, **built)
    loaded = LoadedModel.with_preprocessing(network, preprocessing, options)
    return replace(loaded, warnings=(_RESCALING_WARNING.format(name),)) if "transform_input" in built else loaded
