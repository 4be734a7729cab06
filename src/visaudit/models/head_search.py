"""Finds a network's linear head by trying each layer, whatever the layers are called."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import torch
from PIL import Image
from torch import Tensor, nn

from visaudit.data.imageset import ImageSet, Sample
from visaudit.errors import InputError
from visaudit.models.runner import NetworkRunner

_TRIAL_SIZE, _TRIAL_PHOTOS = (256, 256), 4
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
        output_index: Which of the network's outputs holds the scores.
        width: The number of scores for an image.
        head_name: The linear layer that makes them, or None. It is empty if that layer is the whole network.
        activation: What was applied to the logits: "none", "softmax", "log-softmax" or "sigmoid".
        trial: A batch of made-up images and its scores, as bytes. They identify code that cannot be read.
    """

    output_index: int
    width: int
    head_name: str | None
    activation: str
    trial: tuple[bytes, ...] = ()


def find_head(runner: NetworkRunner, images: ImageSet | None = None) -> OutputLayout:
    """Run the network on made-up images and a few of `images`, and find the layer that gives its class scores.

    Of several outputs, such as features and logits, the scores are the narrowest that a layer accounts for.
    """
    photos = _readable_photos(images)
    trial, outputs = _run_trial(runner, photos)
    real = runner.batch(sample.open() for sample in photos) if photos else trial[:0]
    batch = torch.cat([trial, real]) if real.shape[1:] == trial.shape[1:] else real
    candidates = [
        _examine(replace(runner, output_index=index), batch, output.shape[1])
        for index, output in enumerate(runner.outputs(batch) if photos else outputs)
    ]
    best = min(candidates, key=lambda layout: (layout.head_name is None, layout.width))
    evidence = (trial.float(), outputs[best.output_index].half())
    return best._replace(trial=tuple(tensor.cpu().numpy().tobytes() for tensor in evidence))


def reproduces(layer: nn.Linear | nn.Conv2d, activation: str, inputs: Tensor, scores: Tensor) -> bool:
    """Return whether the layer's weights, applied to its inputs and then activated, give the network's scores."""
    weight = layer.weight.detach().float().flatten(1)
    if inputs.numel() != len(scores) * weight.shape[1]:
        return False
    logits = inputs.float().reshape(len(scores), -1) @ weight.T + (0 if layer.bias is None else layer.bias.detach())
    # A GPU's TF32 convolutions, like half precision, keep only about three digits.
    tolerance = 1e-3 if inputs.element_size() > 2 and inputs.device.type == "cpu" else 2e-2
    return bool((_ACTIVATIONS[activation](logits) - scores).abs().max() <= tolerance * scores.abs().max())


def _examine(runner: NetworkRunner, batch: Tensor, width: int) -> OutputLayout:
    layers = {
        name: layer
        for name, layer in runner.model.network.named_modules()
        if isinstance(layer, nn.Linear | nn.Conv2d) and len(layer.weight) == width
    }
    inputs, scores = runner.trace(layers.values(), batch)
    for name, layer in reversed(layers.items()):
        for activation in _ACTIVATIONS:
            if layer in inputs and reproduces(layer, activation, inputs[layer], scores):
                return OutputLayout(runner.output_index, width, name, activation)
    activation = "none" if runner.model.returns_logits else _guess_activation(scores)
    return OutputLayout(runner.output_index, width, None, activation)


def _guess_activation(scores: Tensor) -> str:
    if scores.min() < 0 or scores.max() > 1:
        return "none"
    return "softmax" if scores.shape[1] > 1 and (scores.sum(dim=1) - 1).abs().max() < 1e-2 else "sigmoid"


def _run_trial(runner: NetworkRunner, photos: list[Sample]) -> tuple[Tensor, list[Tensor]]:
    """Return a batch of made-up images and its outputs. A preprocessing may expect images of the photos' size."""
    try:
        return (batch := runner.batch(_trial_images(_TRIAL_SIZE))), runner.outputs(batch)
    except InputError:
        if not photos:
            raise
    return (batch := runner.batch(_trial_images(photos[0].open().size))), runner.outputs(batch)


def _trial_images(size: tuple[int, int]) -> list[Image.Image]:
    """Return blotches of colour, from coarse to fine."""
    rng = np.random.default_rng(0)
    return [Image.fromarray(rng.integers(256, size=(n, n, 3), dtype=np.uint8)).resize(size) for n in (1, 2, 4, 16)]


def _readable_photos(images: ImageSet | None) -> list[Sample]:
    readable = []
    for sample in images.samples[:: len(images) // _TRIAL_PHOTOS + 1] if images else ():
        with suppress(InputError):
            sample.open(_TRIAL_SIZE[0])
            readable.append(sample)
    return readable
