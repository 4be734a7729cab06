"""Loads weights that were trained elsewhere."""

import re
from argparse import Namespace
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import torch
from safetensors.torch import load_file
from torch import nn

from visaudit.errors import InputError
from visaudit.models.classifiers import Classifier, saved_class_names
from visaudit.models.settings import NetworkSettings
from visaudit.models.training import seed_torch

# What data-parallel training, torch.compile and MoCo put in front of a network's own names.
_WRAPPERS = re.compile(r"^((module|model|backbone|encoder_q|_orig_mod|net)\.)+")
_CONTAINERS = ("state_dict", "model_state_dict", "model_state", "model", "net")
# Plain values that training scripts save beside the weights: their arguments, and a NumPy metric.
_INERT: list[Any] = [
    Namespace,
    np.float64(0).__reduce__()[0],
    np.dtype,
    np.dtypes.Float64DType,
    np.dtypes.Float32DType,
    np.dtypes.Int64DType,
]

State = dict[str, torch.Tensor]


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
    state = _matching(_read_state(path), classifier.backbone)
    _load_exactly(classifier.backbone, state, path, classifier.spec, ignored=f"{classifier.head_name}.")
    weight, bias = (state.get(f"{classifier.head_name}.{part}") for part in ("weight", "bias"))
    if weight is None or weight.shape[1:] != (classifier.head.in_features,):
        return False
    classifier.head = nn.Linear(weight.shape[1], len(weight))
    classifier.head.load_state_dict({"weight": weight, "bias": torch.zeros(len(weight)) if bias is None else bias})
    return True


def load_whole_model(network: nn.Module, path: Path, spec: str) -> tuple[str, ...]:
    """Load every layer, resizing the head to fit. Returns the class names, if the file is one of ours and has them."""
    state, names = _matching(_read_state(path), network), saved_class_names(path)
    layers = [(name, layer) for name, layer in network.named_modules() if isinstance(layer, nn.Linear | nn.Conv2d)]
    if layers and names is not None:
        state = {re.sub(r"^head(?=\.(weight|bias)$)", layers[-1][0], name): tensor for name, tensor in state.items()}
    if layers:  # A head that was given dropout, as in Sequential(Dropout, Linear), is the same head.
        last = layers[-1][0]
        inner = [name for name, tensor in state.items() if re.fullmatch(rf"{re.escape(last)}\.[0-9]+\.weight", name)]
        if len(inner) == 1:
            state = {
                name.replace(inner[0].removesuffix("weight"), f"{last}."): tensor for name, tensor in state.items()
            }
    # Any layer with other outputs may be a head. If it is not, the next layer will not fit, and says so.
    for name, layer in layers:
        weight = state.get(f"{name}.weight".lstrip("."))
        if weight is not None and weight.shape[1:] == layer.weight.shape[1:] and len(weight) != len(layer.weight):
            layer.weight = nn.Parameter(layer.weight.new_empty(weight.shape))
            layer.bias = None if layer.bias is None else nn.Parameter(layer.bias.new_empty(len(weight)))
    _load_exactly(network, state, path, spec)
    return names or ()


def _matching(state: State, network: nn.Module) -> State:
    """Under the network's own names, which may themselves start as a wrapper's do."""
    # Such as the attribute under which a Lightning module held it.
    first = next(iter(network.state_dict()), "")
    prefixes = [name.removesuffix(first) for name in state if name.endswith(f".{first}")]
    whole = [own for own in prefixes if all(own + name in state for name in network.state_dict())]
    if first not in state and len(whole) == 1 and _WRAPPERS.sub("", whole[0]):
        state = {name.removeprefix(whole[0]): tensor for name, tensor in state.items() if name.startswith(whole[0])}
    own = {_WRAPPERS.sub("", name): name for name in network.state_dict()}
    if len(own) < len(network.state_dict()):  # Stripping would confuse two of its layers.
        return {name.removeprefix("module."): tensor for name, tensor in state.items()}
    return {own.get(bare := _WRAPPERS.sub("", name), bare): tensor for name, tensor in state.items()}


def _load_exactly(network: nn.Module, state: State, path: Path, spec: str, ignored: str = "\0") -> None:
    wanted, advice = network.state_dict(), "Name the architecture that it was trained with, or build it in a factory"
    for name, tensor in wanted.items():
        if name.endswith("num_batches_tracked"):
            state.setdefault(name, tensor)
        if name not in state or state[name].shape != tensor.shape:
            raise InputError(f"{path} does not fit {spec}: it has no '{name}' of shape {tuple(tensor.shape)}. {advice}")
        if state[name].isnan().any():
            raise InputError(f"{path} has a NaN in '{name}'. Use a checkpoint from before training diverged")
    # A deeper model of the same family has every layer of this one, and more inside the same parts.
    parts = {name.partition(".")[0] for name in wanted}
    for name in state:
        if (
            name not in wanted
            and name.partition(".")[0] in parts
            and name.endswith(("weight", ".bias"))
            and not name.startswith(ignored)
        ):
            raise InputError(f"{path} does not fit {spec}, which has no layer '{name}'. {advice}")
    network.load_state_dict({name: state[name] for name in wanted})


def _read_state(path: Path) -> State:
    if not path.is_file():
        raise InputError(f"there is no file {path}. Check the path of the weights")
    try:
        # weights_only admits tensors and plain containers, and refuses anything that would run code.
        with path.open("rb") as file:
            is_safetensors = file.read(9)[8:] == b"{"
        with torch.serialization.safe_globals(_INERT):
            content: Any = load_file(path) if is_safetensors else torch.load(path, "cpu", weights_only=True)
        for wrapper in _CONTAINERS:
            if isinstance(content.get(wrapper), Mapping):
                content = content[wrapper]
        return {str(name): value for name, value in content.items() if isinstance(value, torch.Tensor)}
    except Exception as error:  # Each kind of damage has an error type of its own.
        raise InputError(
            f"{path} is not a plain state dict ({type(error).__name__}). "
            "Save model.state_dict() with safetensors or torch.save"
        ) from error
