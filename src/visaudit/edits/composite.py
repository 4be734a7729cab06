"""Puts parts of one image into another."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from scipy import ndimage

from visaudit.arrays import Bools, Floats

Pixels = NDArray[np.uint8]  # Rows × columns × red, green and blue.


def stretched(pixels: Pixels, shape: tuple[int, ...]) -> Pixels:
    """Return the image at `shape[0]` rows and `shape[1]` columns, whatever its own proportions."""
    if pixels.shape[:2] == shape[:2]:
        return pixels
    return np.asarray(Image.fromarray(pixels).resize((shape[1], shape[0]), Image.Resampling.BICUBIC))


def weights(mask: NDArray[Any], shape: tuple[int, ...]) -> Floats:
    """Return a mask of any size as weights from 0 to 1 for an image of the given shape."""
    image = Image.fromarray(mask.astype(np.float32))
    return np.asarray(image.resize((shape[1], shape[0]), Image.Resampling.BILINEAR))


def grown(mask: Bools, share: float) -> Bools:
    """Return the mask with a margin, which is given as a share of its side."""
    return ndimage.distance_transform_edt(~mask) <= share * len(mask) if mask.any() else mask


def blend(under: Pixels, over: Pixels, cover: Floats) -> Pixels:
    """Return `under`, with `over` showing wherever `cover` is one."""
    return np.rint(under + cover[..., None] * (over.astype(np.float32) - under)).astype(np.uint8)


def filled(pixels: Pixels, hole: Bools) -> Pixels:
    """Return the image with a hole filled by mirroring its surroundings, which keeps their texture and sharpness."""
    if not hole.any() or hole.all():
        return pixels
    nearest = ndimage.distance_transform_edt(hole, return_distances=False, return_indices=True)
    last = np.array(hole.shape)[:, None, None] - 1
    mirrored = (2 * nearest - np.indices(hole.shape)).clip(0, last)
    rows, columns = np.where(hole[*mirrored], nearest, mirrored)
    return pixels[rows, columns]
