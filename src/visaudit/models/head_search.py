"""Finds a network's linear head by trying each layer, whatever the layers are called."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from visaudit.data.imageset import Sample
from visaudit.errors import InputError
from visaudit.models.runner import NetworkRunner, Output
from visaudit.models.trial_photos import made_up_images

_ROUNDING = 1e-5
# What may follow the last linear layer.
_ACTIVATIONS: dict[str, Callable[[Tensor], Tensor]] = {
    "none": lambda logits: logits,
    "softmax": lambda logits: logits.softmax(1),
    "log-softmax": lambda logits: logits.log_softmax(1),
    "sigmoid": torch.sigmoid,
}


class OutputLayout(NamedTuple):
    """Where a network's class scores are, and how they come about.

    Attributes:
        position: Which of the network's outputs holds the scores.
        output_name: The name of that output, or its position as text.
        width: The number of scores for an image.
        head_name: The linear layer that makes them, or None. It is empty if that layer is the whole network.
        activation: What was applied to the logits: "none", "softmax", "log-softmax" or "sigmoid".
        redundant: Whether the output is only a step on the way to another: its features or its logits.
        trial: A batch of made-up images and its scores, as bytes. They identify code that cannot be read.
    """

    position: int
    output_name: str
    width: int
    head_name: str | None
    activation: str
    redundant: bool = False
    trial: tuple[bytes, ...] = ()


def find_heads(runner: NetworkRunner, photos: list[Sample]) -> list[OutputLayout]:
    """Run the network on made-up images and a few photos, and find the layer that gives each of its outputs."""
    trial, on_trial = _run_trial(runner, photos)
    batch = runner.batch(sample.open() for sample in photos) if photos else trial
    if photos and isinstance(batch, Tensor) and batch.shape[1:] == trial.shape[1:]:
        batch = torch.cat([trial, batch])
    shown = trial if isinstance(trial, Tensor) else torch.tensor(trial[0].size)
    widths = {output.scores.shape[1] for output in on_trial.values()}
    layers = {
        name: layer
        for name, layer in runner.model.network.named_modules()
        if isinstance(layer, nn.Linear | nn.Conv2d) and len(layer.weight) in widths
    }
    inputs, outputs = runner.trace_outputs(layers.values(), batch)
    layouts = []
    for position, (name, scores) in outputs.items():
        head_name, activation = _head(layers, inputs, scores)
        if head_name is None and not runner.model.returns_logits:
            activation = guess_activation(scores)
        evidence = (shown.float(), on_trial[position].scores.half())
        stored = tuple(tensor.cpu().numpy().tobytes() for tensor in evidence)
        layouts.append(OutputLayout(position, name, scores.shape[1], head_name, activation, trial=stored))

    def leads_to(first: OutputLayout, second: OutputLayout) -> bool:
        mine, theirs = outputs[first.position].scores, outputs[second.position].scores
        if second.head_name is not None and _alike(mine, inputs[layers[second.head_name]].flatten(1)):
            return True
        if _alike(mine, theirs):
            return second.position < first.position
        return first.activation != "softmax" and _alike(_ACTIVATIONS[second.activation](mine), theirs)

    return [
        layout._replace(redundant=any(leads_to(layout, other) for other in layouts if other is not layout))
        for layout in layouts
    ]


def reproduces(layer: nn.Linear | nn.Conv2d, activation: str, inputs: Tensor, scores: Tensor) -> bool:
    """Return whether the layer's weights, applied to its inputs and then activated, give the network's scores."""
    weight = layer.weight.detach().float().flatten(1)
    if inputs.numel() != len(scores) * weight.shape[1]:
        return False
    logits = inputs.float().reshape(len(scores), -1) @ weight.T + (0 if layer.bias is None else layer.bias.detach())
    # A GPU's TF32 convolutions, like half precision, keep only about three digits.
    tolerance = 1e-3 if inputs.element_size() > 2 and inputs.device.type == "cpu" else 2e-2
    return bool((_ACTIVATIONS[activation](logits) - scores).abs().max() <= tolerance * scores.abs().max())


def _head(
    layers: Mapping[str, nn.Linear | nn.Conv2d], inputs: Mapping[nn.Module, Tensor], scores: Tensor
) -> tuple[str | None, str]:
    """Return the last of the layers that accounts for the scores, if any does, and the activation after it."""
    for name, layer in reversed(list(layers.items())):
        if layer in inputs and len(layer.weight) == scores.shape[1]:
            for activation in _ACTIVATIONS:
                if reproduces(layer, activation, inputs[layer], scores):
                    return name, activation
    return None, "none"


def _alike(first: Tensor, second: Tensor) -> bool:
    return first.shape == second.shape and torch.allclose(first, second.float(), rtol=1e-3, atol=1e-5)


def guess_activation(scores: Tensor) -> str:
    """Return "softmax" or "sigmoid" for scores that look like the probabilities which those give, or else "none"."""
    if scores.min() >= 0 and scores.shape[1] > 1 and (scores.sum(dim=1) - 100).abs().max() < 1:
        return (
            "softmax"  # Percentages differ from probabilities by a factor, which a softmax of their logarithms drops.
        )
    if scores.min() < 0 or scores.max() > 1 + _ROUNDING:
        return "none"
    return "softmax" if scores.shape[1] > 1 and (scores.sum(dim=1) - 1).abs().max() < 1e-2 else "sigmoid"


def _run_trial(runner: NetworkRunner, photos: list[Sample]) -> tuple[Any, dict[int, Output]]:
    """Return a batch of made-up images and its outputs. A preprocessing may expect images of the photos' size."""
    try:
        return (batch := runner.batch(made_up_images())), runner.outputs(batch)
    except InputError:
        if not photos:
            raise
    return (batch := runner.batch(made_up_images(photos[0].open().size))), runner.outputs(batch)
