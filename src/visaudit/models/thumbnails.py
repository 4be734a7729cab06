"""Tiny copies of images, cached because decoding a large photo costs far more than comparing it."""

import numpy as np
import torch
from PIL import Image

from visaudit.arrays import Floats
from visaudit.data.imageset import ImageSet, Sample
from visaudit.models.inference import run_cached
from visaudit.store.cache import VectorCache

_SIDE = 16


def thumbnails(images: ImageSet, cache: VectorCache) -> Floats:
    """Images × rows × columns × channels."""

    def compute(batch: list[Sample]) -> torch.Tensor:
        small = [np.asarray(sample.open().resize((_SIDE, _SIDE), Image.Resampling.BOX)) for sample in batch]
        return torch.from_numpy(np.stack(small)).flatten(1)

    key = f"thumbnail {_SIDE}"
    rows = run_cached(images.samples, Sample.key, compute, model_key=key, cache=cache, description="Comparing images")
    return rows.reshape(-1, _SIDE, _SIDE, 3)
