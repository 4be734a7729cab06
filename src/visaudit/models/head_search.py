"""Finds a network's linear head by trying it, whatever its layers are called."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import torch
from torch import Tensor, nn

from visaudit.models.running import Runner

# What may follow the last linear layer.
_ENDINGS: dict[str, Callable[[Tensor], Tensor]] = {
    "logits": lambda logits: logits,
    "softmax": lambda logits: logits.softmax(1),
    "log-softmax": lambda logits: logits.log_softmax(1),
    "sigmoid": torch.sigmoid,
}


class Head(NamedTuple):
    name: str
    layer: nn.Linear | nn.Conv2d


class Scores(NamedTuple):
    """Where a network's class scores are, and how they come about."""

    runner: Runner
    width: int
    head: Head | None
    ending: str


def find_scores(runner: Runner, batch: Tensor) -> Scores:
    """Of (features, logits) or the reverse, the scores are the narrowest part that a layer accounts for."""
    found = [
        _examine(replace(runner, part=index), batch, part.shape[1]) for index, part in enumerate(runner.parts(batch))
    ]
    return min(found, key=lambda own: (own.head is None, own.width))


def reproduces(layer: nn.Linear | nn.Conv2d, ending: str, inputs: Tensor, outputs: Tensor) -> bool:
    """Whether the layer's weights, applied to its last input, give the model's output."""
    weight = layer.weight.detach().float().flatten(1)
    if inputs.numel() != len(outputs) * weight.shape[1]:
        return False
    logits = inputs.float().reshape(len(outputs), -1) @ weight.T + (0 if layer.bias is None else layer.bias.detach())
    # A GPU's convolutions, like half precision, keep only about three digits.
    precise = inputs.element_size() > 2 and inputs.device.type == "cpu"
    return bool((_ENDINGS[ending](logits) - outputs).abs().max() <= (1e-3 if precise else 2e-2) * outputs.abs().max())


def _examine(runner: Runner, batch: Tensor, width: int) -> Scores:
    layers = {
        name: layer
        for name, layer in runner.source.network.named_modules()
        if isinstance(layer, nn.Linear | nn.Conv2d) and len(layer.weight) == width
    }
    inputs, outputs = runner.watched(layers.values(), batch)
    for name, layer in reversed(layers.items()):
        for ending in _ENDINGS:
            if layer in inputs and reproduces(layer, ending, inputs[layer], outputs):
                return Scores(runner, width, Head(name or "the model", layer), ending)
    return Scores(runner, width, None, "logits" if runner.source.from_library else _guess_ending(outputs))


def _guess_ending(outputs: Tensor) -> str:
    if outputs.min() < 0 or outputs.max() > 1:
        return "logits"
    return "softmax" if outputs.shape[1] > 1 and (outputs.sum(dim=1) - 1).abs().max() < 1e-2 else "sigmoid"
