"""Finds what a model's preprocessing keeps of a photo, by trying it on made-up images. The model is not run."""

from bisect import bisect_left
from collections.abc import Callable

import numpy as np

from visaudit.arrays import Floats
from visaudit.edits.composite import Pixels
from visaudit.edits.rectangle import Rectangle
from visaudit.errors import InputError

Prepare = Callable[[Pixels], Floats]  # A model's preprocessing, from one photo to the network's input for it.

_DARK, _SMALLEST_INPUT, _MOST_CHANNELS = 32, 16, 4
_SHOWS = 0.4  # Resizing blurs a band's edge, so it counts as showing at a little under half of its full strength.
_NEARBY_SIDES, _CLEARLY_SHARPER = 4, 1.05


def find_crop(prepare: Prepare, shape: tuple[int, int]) -> Rectangle:
    """Return the part of a photo of this shape that reaches the model, or the whole photo if that cannot be told.

    From each edge, a white band is widened over a dark image until it shows in the network's input.
    """
    height, width = shape
    whole = Rectangle(0, 0, height, width)
    # It is not flat, since a preprocessing may divide by the image's own contrast.
    dark = np.random.default_rng(0).integers(_DARK, size=(height, width, 3), dtype=np.uint8)

    def change(band: Rectangle) -> float:
        painted = dark.copy()
        painted[band.slices] = 255
        return float(np.abs(prepare(painted) - unpainted).max())

    def margin(length: int, band: Callable[[int], Rectangle]) -> int:
        return bisect_left(range(1, length), True, key=lambda depth: change(band(depth)) > threshold)

    try:
        unpainted = prepare(dark)
        threshold = _SHOWS * max(change(whole._replace(right=width // 2)), change(whole._replace(left=width // 2)))
        crop = Rectangle(
            margin(height, lambda depth: whole._replace(bottom=depth)),
            margin(width, lambda depth: whole._replace(right=depth)),
            height - margin(height, lambda depth: whole._replace(top=height - depth)),
            width - margin(width, lambda depth: whole._replace(left=width - depth)),
        )
    except InputError:
        return whole
    return crop if min(crop.shape) >= _SMALLEST_INPUT else whole


def input_shape(prepared: Floats) -> tuple[int, int] | None:
    """Return the rows and columns of a network's input, or nothing if it is not laid out as an image."""
    if prepared.ndim == 3 and len(prepared) <= _MOST_CHANNELS and min(prepared.shape[1:]) >= _SMALLEST_INPUT:
        return prepared.shape[1], prepared.shape[2]
    return None


def unresized_side(prepare: Prepare, side: int) -> int:
    """Return the shorter side of a photo that the preprocessing does not resize, or else `side`.

    The watermark's strokes are about a pixel wide, and any resizing would blur them. The crop of a photo of `side`
    pixels gives the answer nearly. Among the sizes near that, the right one is the one at which noise stays sharpest.
    """

    def noise(size: int) -> Floats:
        return prepare(np.random.default_rng(0).integers(256, size=(size, size, 3), dtype=np.uint8))

    try:
        if not (shape := input_shape(noise(side))):
            return side
        estimate = round(side * shape[0] / find_crop(prepare, (side, side)).shape[0])
        nearby = range(estimate - _NEARBY_SIDES, estimate + _NEARBY_SIDES + 1)
        sharpness = {size: float(np.abs(np.diff(noise(size))).mean()) for size in nearby}
    except InputError:
        return side
    sharpest = max(nearby, key=sharpness.__getitem__)
    return sharpest if sharpness[sharpest] > _CLEARLY_SHARPER * sharpness[estimate] else estimate
