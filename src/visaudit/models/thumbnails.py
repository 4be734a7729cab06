"""Tiny copies of images, cached because decoding a large photo costs far more than comparing it."""

from contextlib import suppress
from typing import NamedTuple

import numpy as np
import torch
from PIL import Image

from visaudit.arrays import Floats
from visaudit.data.imageset import ImageSet, Sample
from visaudit.errors import InputError
from visaudit.models.inference import Pass
from visaudit.store.cache import VectorCache

_SIDE, _DECODED_SIDE = 16, 256


class Readable(NamedTuple):
    images: ImageSet
    thumbnails: Floats
    faults: dict[str, str]  # Why each of the other files was left out.


def thumbnails(images: ImageSet, cache: VectorCache) -> Floats:
    """Images × rows × columns × channels."""
    return readable_images(images, cache, skip=False).thumbnails


def readable_images(images: ImageSet, cache: VectorCache, skip: bool = True) -> Readable:
    """Making a thumbnail decodes the whole file, so it also finds the broken ones."""

    def key(sample: Sample) -> str:
        with suppress(InputError):
            return sample.key()
        return "unreadable"

    def small(sample: Sample) -> Floats:
        return np.asarray(sample.open(_DECODED_SIDE).resize((_SIDE, _SIDE), Image.Resampling.BOX), np.float32).ravel()

    def compute(batch: list[Sample]) -> torch.Tensor:
        rows = np.full((len(batch), _SIDE * _SIDE * 3), np.nan, np.float32)
        for row, sample in zip(rows, batch, strict=True):
            with suppress(InputError):
                row[:] = small(sample)
        return torch.from_numpy(rows)

    rows, faults = Pass(images.samples, key, compute, f"thumbnail {_SIDE}", cache, "Reading images").run(), {}
    for row in np.flatnonzero(np.isnan(rows[:, 0])):
        try:
            rows[row] = small(images.samples[row])  # Again, for the reason, and in case it has gone away.
        except InputError as error:
            if not skip:
                raise
            faults[images.samples[row].name] = getattr(error, "cause", str(error))
    kept = ~np.isnan(rows[:, 0])
    return Readable(images.where(kept), rows[kept].reshape(-1, _SIDE, _SIDE, 3), faults)
