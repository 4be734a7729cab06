"""Finds the sets of weights in a checkpoint that belong to a network, and chooses one."""

import re
from typing import NamedTuple

import torch
from torch import nn

from visaudit.errors import InputError
from visaudit.models.checkpoints import Checkpoint, State, program_error

# What data-parallel training, torch.compile and MoCo put in front of a network's own names.
_WRAPPER_WORDS = ("module", "model", "backbone", "encoder_q", "_orig_mod", "net")
_WRAPPERS = re.compile(rf"^(({'|'.join(_WRAPPER_WORDS)})\.)+")
_USUAL_WORDS = {"", "state_dict", "model_state_dict", "model_state", *_WRAPPER_WORDS}
_AVERAGED = re.compile(r"(?<![a-z])(ema|swa|avg|averaged?|shadow)(?![a-z])", re.IGNORECASE)


class WeightSet(NamedTuple):
    """One copy of a network's weights.

    Attributes:
        name: The checkpoint's entry and the prefix under which it lies, joined with a dot.
        state: Its tensors, under the network's names where it has them.
        beside: The names in `state` of those that lay outside the prefix, such as a head beside a backbone.
    """

    name: str
    averaged: bool
    state: State
    beside: frozenset[str] = frozenset()


def choose_weights(
    checkpoint: Checkpoint, network: nn.Module, entry: str | None, default: str = "averaged"
) -> tuple[WeightSet, str]:
    """Return the weights that `entry` names, and words that say which they are if the file holds several.

    Without an `entry`, those of the `default` kind are taken if there are any. timm's loader takes the averaged ones.
    """
    sets = _find_sets(checkpoint, network)
    names = ", ".join(f"'{found.name}'" for found in sets if found.name) or "one set of weights, with no name"
    kind = entry or default
    if kind in ("raw", "averaged"):
        chosen = [found for found in sets if found.averaged == (kind == "averaged")]
    else:
        chosen = [found for found in sets if found.name == kind]
        chosen = chosen or [found for found in sets if f".{kind}." in f".{found.name}."]
    if entry and not chosen:
        raise InputError(f"{checkpoint.path} has no '{entry}' weights for this model. It has {names}")
    chosen = _distinct(chosen or sets)
    usual = [found for found in chosen if set(found.name.split(".")) <= _USUAL_WORDS]
    if len(chosen) > 1 and len(usual) != 1:
        raise InputError(f"{checkpoint.path} has several sets of weights: {names}. Choose one with --weights-entry")
    taken = (usual or chosen)[0]

    others = [found.name for found in sets if found is not taken and len(_distinct([taken, found])) > 1]
    if not any(found.averaged for found in sets):  # Averages that have no names, or lie in a pickled module.
        others += sorted(key for key in checkpoint.keys if _AVERAGED.search(key))
    where = f" in '{taken.name}'" if taken.name else ""
    unused = ", ".join(f"'{name}'" if name else "the raw ones" for name in others)
    text = f"the {'averaged' if taken.averaged else 'raw'} weights{where}, not {unused}"
    return taken, text if others else ""


def _find_sets(checkpoint: Checkpoint, network: nn.Module) -> list[WeightSet]:
    """Return the sets that have the most of the network's names, wherever they lie."""
    best, best_spelling, found = 0, {}, list[WeightSet]()
    for spelling in _spellings(network):
        first = next(iter(spelling), "")
        for entry, stored in checkpoint.entries.items():
            prefixes = [name.removesuffix(first) for name in stored if f".{name}".endswith(f".{first}")]
            counts = {prefix: len(spelling.keys() & _under(prefix, stored, spelling).keys()) for prefix in prefixes}
            if (most := max(counts.values(), default=0)) > best:
                best, found, best_spelling = most, [], spelling
            if best and most == best and spelling is best_spelling:
                whole = [prefix for prefix, count in counts.items() if count == best]
                found += [_gather(checkpoint, entry, prefix, whole, spelling) for prefix in whole]
    if found:
        return found
    if checkpoint.pickled_model:
        raise program_error(checkpoint.path, "module")
    name, state = max(checkpoint.entries.items(), key=lambda item: len(item[1]))
    return [WeightSet(name, False, state)]  # Loading it will say what does not fit.


def _spellings(network: nn.Module) -> list[dict[str, str]]:
    """Return the ways in which a checkpoint may spell the network's names, each as a map to the network's own."""
    names = [name for name in network.state_dict() if not name.endswith("num_batches_tracked")]
    bare = {_WRAPPERS.sub("", name): name for name in names}
    # The network's names may themselves start as a wrapper's do, and stripping may confuse two of its layers.
    spellings = [bare if len(bare) == len(names) else {name: name for name in names}]
    if type(network).__name__ == "ResNet":  # Sequential(*children) numbers the layers, and runs them as a ResNet does.
        numbers = {child: number for number, (child, _) in enumerate(network.named_children())}
        spellings.append({f"{numbers.get(name.partition('.')[0])}.{name.partition('.')[2]}": name for name in names})
    elif type(network).__module__.startswith("torchvision.models.detection"):
        spellings.append({_before_torchvision_13(spelt): name for spelt, name in spellings[0].items()})
    elif type(network).__module__.startswith("transformers."):
        spellings.append(saved_by_transformers(network))
    return spellings


def saved_by_transformers(network: nn.Module) -> dict[str, str]:
    """Return a map to the network's names from those that transformers saves, which it had before version 5."""
    from transformers.core_model_loading import revert_weight_conversion

    state = {name: tensor for name, tensor in network.state_dict().items() if not name.endswith("_tracked")}
    by_address = {tensor.data_ptr(): name for name, tensor in state.items()}
    saved = revert_weight_conversion(network, state)
    return {name: by_address[tensor.data_ptr()] for name, tensor in saved.items() if tensor.data_ptr() in by_address}


def _before_torchvision_13(name: str) -> str:
    """Return the name that a detector's weight had before torchvision 0.13, and still has in its downloads."""
    name = re.sub(r"(_blocks\.\d|rpn\.head\.conv)(\.0)+\.", r"\1.", name)
    name = re.sub(r"mask_head\.(\d)\.0\.", lambda found: f"mask_head.mask_fcn{int(found[1]) + 1}.", name)
    return re.sub(r"_head\.conv\.(\d)\.0\.", lambda found: f"_head.conv.{2 * int(found[1])}.", name)


def _under(prefix: str, stored: State, spelling: dict[str, str]) -> State:
    """Return the tensors whose names start with the prefix, without it and without wrappers."""
    inside = {name.removeprefix(prefix): tensor for name, tensor in stored.items() if name.startswith(prefix)}
    return {name if name in spelling else _WRAPPERS.sub("", name): tensor for name, tensor in inside.items()}


def _gather(
    checkpoint: Checkpoint, entry: str, prefix: str, prefixes: list[str], spelling: dict[str, str]
) -> WeightSet:
    """Return the tensors under a prefix, with those beside it that belong to no other set."""
    stored, name = checkpoint.entries[entry], f"{entry}.{prefix}".strip(".")
    steps = prefix.split(".")[:-1]
    parents = ["".join(f"{step}." for step in steps[:depth]) for depth in reversed(range(len(steps)))]
    beside: State = {}
    for parent, step in zip(parents, reversed(steps), strict=True):
        # Two sets may share a branch, and then this one's part of it was gathered further down.
        branches = tuple(
            f"{parent}{other.removeprefix(parent).partition('.')[0]}."
            for other in prefixes
            if other.startswith(parent) and other != parent
        )
        rest = {key: tensor for key, tensor in stored.items() if not key.startswith(branches)}
        for key, tensor in _under(parent, rest, spelling).items() if parent not in prefixes else ():
            if bool(_AVERAGED.search(key)) == bool(_AVERAGED.search(step)):  # 'head_ema' goes with 'backbone_ema'.
                beside.setdefault(key, tensor)
    nested = tuple(other for other in prefixes if other.startswith(prefix) and other != prefix)
    inside = _under(prefix, {key: tensor for key, tensor in stored.items() if not key.startswith(nested)}, spelling)
    state = {spelling.get(key, key): tensor for key, tensor in (beside | inside).items()}
    outside = frozenset(spelling.get(key, key) for key in beside.keys() - inside.keys())
    return WeightSet(name, _is_averaged(name, checkpoint.keys), _with_counters(state, spelling), outside)


def _with_counters(state: State, spelling: dict[str, str]) -> State:
    """Put batch normalisation's counters, which old checkpoints lack, under the network's names too."""
    for spelt, name in spelling.items():
        counter = spelt.removesuffix("running_mean") + "num_batches_tracked"
        if counter in state:
            state[name.removesuffix("running_mean") + "num_batches_tracked"] = state.pop(counter)
    return state


def _is_averaged(name: str, keys: frozenset[str]) -> bool:
    # Lightning's WeightAveraging and MMEngine's EMAHook both store the averages as the state dict.
    if "current_model_state" in keys or {"ema_state_dict", "meta"} <= keys:
        return name.partition(".")[0] == "state_dict"
    return bool(_AVERAGED.search(name)) and "online" not in name


def _distinct(sets: list[WeightSet]) -> list[WeightSet]:
    """Return the sets without those that repeat an earlier one, as when two attributes hold the same layers."""
    distinct: list[WeightSet] = []
    for found in sorted(sets, key=lambda each: -len(each.state)):
        if not any(_repeats(found.state, earlier.state) for earlier in distinct):
            distinct.append(found)
    return distinct


def _repeats(state: State, other: State) -> bool:
    return all(name in other and torch.equal(tensor, other[name]) for name, tensor in state.items())
