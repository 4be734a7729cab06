"""Loads a model as the commands do, and runs it on a few photos of different shapes."""

import numpy as np
import torch
from PIL import Image

from visaudit.models.runner import NetworkRunner
from visaudit.models.settings import ModelOptions
from visaudit.models.sources.resolve import load_model

_BLOTCHES = np.random.default_rng(0).integers(256, size=(3, 5, 5, 3), dtype=np.uint8)
PHOTOS = [
    Image.fromarray(pixels).resize(size) for pixels, size in zip(_BLOTCHES, [(90, 60), (50, 80), (64, 64)], strict=True)
]


def load(model, **options):
    return load_model(model, ModelOptions(**options), pretrained=False)


def run(loaded):
    with torch.no_grad():
        return loaded.network.eval()(NetworkRunner(loaded, torch.device("cpu")).batch(PHOTOS))


def stacked(prepare):
    return torch.stack([prepare(photo) for photo in PHOTOS])
