"""Loads weights into a network, from visaudit's checkpoints or from those of other training scripts."""

import re
from argparse import Namespace
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import torch
from safetensors.torch import load_file
from torch import nn

from visaudit.errors import InputError
from visaudit.store.files import Format

CLASSIFIER_CHECKPOINT = Format("classifier")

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


def load_weights(network: nn.Module, path: Path, model_name: str, *, skip_head: str | None = None) -> State:
    """Load a state dict or safetensors file, whatever wrapped its names, and resize the network's head to fit.

    Args:
        skip_head: For a network whose head was taken out, the head's name. Its stored weights are left unused.

    Returns:
        All that the file holds, under the network's names.
    """
    state = _with_network_names(_read_state(path), network)
    if skip_head is None:
        state = _fit_head(network, state, from_visaudit=stored_class_names(path) is not None)
    load_state(network, state, path, model_name, skip_head=skip_head)
    return state


def load_state(
    network: nn.Module, stored: Mapping[str, Any], path: Path, model_name: str, *, skip_head: str | None = None
) -> None:
    """Load tensors or arrays that were read from `path`, and refuse those of any other architecture."""
    wanted, state = network.state_dict(), {name: torch.as_tensor(values) for name, values in stored.items()}
    misfit = f"{path} does not fit {model_name}"
    advice = "Name the architecture that it was trained with, or build it in a factory"
    for name, tensor in wanted.items():
        if name.endswith("num_batches_tracked"):
            state.setdefault(name, tensor)
        if name not in state or state[name].shape != tensor.shape:
            raise InputError(f"{misfit}: it has no '{name}' of shape {tuple(tensor.shape)}. {advice}")
        if state[name].isnan().any():
            raise InputError(f"{path} has a NaN in '{name}'. Use a checkpoint from before training diverged")
    # A deeper model of the same family has every layer of this one, and more inside the same blocks.
    blocks = {name.partition(".")[0] for name in wanted}
    for name in state:
        if (
            name not in wanted
            and name.partition(".")[0] in blocks
            and name.endswith(("weight", ".bias"))
            and not (skip_head and name.startswith(f"{skip_head}."))
        ):
            raise InputError(f"{misfit}, which has no layer '{name}'. {advice}")
    network.load_state_dict({name: state[name] for name in wanted})


def weight_arrays(network: nn.Module) -> dict[str, Any]:
    """Return the network's state dict as NumPy arrays, which `load_state` takes back."""
    return {name: tensor.detach().cpu().numpy() for name, tensor in network.state_dict().items()}


def stored_class_names(path: Path) -> tuple[str, ...] | None:
    """Return the class names in a checkpoint that visaudit wrote, or None for any other file."""
    with suppress(InputError):
        return tuple(CLASSIFIER_CHECKPOINT.read_arrays(path)[1]["classes"])
    return None


def _fit_head(network: nn.Module, state: State, from_visaudit: bool) -> State:
    """Resize the network's head to the stored one, and return the state with that head under the network's name."""
    layers = [(name, layer) for name, layer in network.named_modules() if isinstance(layer, nn.Linear | nn.Conv2d)]
    if not layers:
        return state
    last = layers[-1][0]
    if from_visaudit:
        state = {re.sub(r"^head(?=\.(weight|bias)$)", last, name): tensor for name, tensor in state.items()}
    # A head that was given dropout, as in Sequential(Dropout, Linear), is the same head.
    inner = [name for name in state if re.fullmatch(rf"{re.escape(last)}\.[0-9]+\.weight", name)]
    if len(inner) == 1:
        state = {name.replace(inner[0].removesuffix("weight"), f"{last}."): tensor for name, tensor in state.items()}
    # Any layer with other outputs may be a head. If it is not, the next layer will not fit, and says so.
    for name, layer in layers:
        weight = state.get(f"{name}.weight".lstrip("."))
        if weight is not None and weight.shape[1:] == layer.weight.shape[1:] and len(weight) != len(layer.weight):
            layer.weight = nn.Parameter(layer.weight.new_empty(weight.shape))
            layer.bias = None if layer.bias is None else nn.Parameter(layer.bias.new_empty(len(weight)))
    return state


def _with_network_names(state: State, network: nn.Module) -> State:
    """Return the state without its wrappers' prefixes. The network's names may themselves start as a wrapper's do."""
    wanted = network.state_dict()
    # A prefix can be any word, such as the attribute under which a Lightning module held the network.
    first = next(iter(wanted), "")
    prefixes = [name.removesuffix(first) for name in state if name.endswith(f".{first}")]
    whole = [prefix for prefix in prefixes if all(prefix + name in state for name in wanted)]
    if first not in state and len(whole) == 1 and _WRAPPERS.sub("", whole[0]):
        state = {name.removeprefix(whole[0]): tensor for name, tensor in state.items() if name.startswith(whole[0])}
    by_bare_name = {_WRAPPERS.sub("", name): name for name in wanted}
    if len(by_bare_name) < len(wanted):  # Stripping would confuse two of its layers.
        return {name.removeprefix("module."): tensor for name, tensor in state.items()}
    return {by_bare_name.get(bare := _WRAPPERS.sub("", name), bare): tensor for name, tensor in state.items()}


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
