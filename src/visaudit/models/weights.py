"""Loads weights that were trained elsewhere."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import load_file
from torch import nn

from visaudit.errors import InputError
from visaudit.models.classifiers import Classifier
from visaudit.models.settings import NetworkSettings
from visaudit.models.training import seed_torch

# What data-parallel training, torch.compile and MoCo put in front of a network's own names.
_WRAPPERS = re.compile(r"^((module|model|backbone|encoder_q|_orig_mod)\.)+")


def build_classifier(settings: NetworkSettings, classes: int | None, seed: int) -> Classifier:
    """The network that training starts from, with a fresh head if `classes` is given."""
    seed_torch(seed)
    download = settings.pretrained and settings.weights is None
    classifier = Classifier(settings.model, pretrained=download, classes=classes, image_size=settings.image_size)
    if settings.weights is not None and load_weights(classifier, Path(settings.weights)) and classes is not None:
        classifier.reset_head(classes)
    return classifier


def load_weights(classifier: Classifier, path: Path) -> bool:
    """Load a state dict into the backbone. If it has a head too, resize ours to fit it, and return True."""
    state = {_WRAPPERS.sub("", name): tensor for name, tensor in _read_state(path).items()}
    backbone = classifier.backbone.state_dict()
    for name, tensor in backbone.items():
        if name.endswith("num_batches_tracked"):
            state.setdefault(name, tensor)
        if name not in state or state[name].shape != tensor.shape:
            raise InputError(
                f"{path} does not fit {classifier.spec}: it has no '{name}' of shape {tuple(tensor.shape)}. "
                "Name the architecture that it was trained with"
            )
    classifier.backbone.load_state_dict({name: state[name] for name in backbone})

    weight, bias = (state.get(f"{classifier.head_name}.{part}") for part in ("weight", "bias"))
    if weight is None or weight.shape[1:] != (classifier.head.in_features,):
        return False
    classifier.head = nn.Linear(weight.shape[1], len(weight))
    classifier.head.load_state_dict({"weight": weight, "bias": torch.zeros(len(weight)) if bias is None else bias})
    return True


def _read_state(path: Path) -> dict[str, torch.Tensor]:
    if not path.is_file():
        raise InputError(f"there is no file {path}. Check the path of the weights")
    try:
        # weights_only admits tensors and plain containers, and refuses anything that would run code.
        content: Any = load_file(path) if path.suffix == ".safetensors" else torch.load(path, "cpu", weights_only=True)
        for wrapper in ("state_dict", "model"):
            if isinstance(content.get(wrapper), Mapping):
                content = content[wrapper]
        return {str(name): value for name, value in content.items() if isinstance(value, torch.Tensor)}
    except Exception as error:  # Each kind of damage has an error type of its own.
        raise InputError(
            f"{path} is not a plain state dict ({type(error).__name__}). "
            "Save model.state_dict() with safetensors or torch.save"
        ) from error
