"""The regions of an image that show its concepts: masks, or boxes for a concept that has no mask."""

import io
from collections.abc import Sequence

import numpy as np
from PIL import Image, ImageDraw

from visaudit.arrays import Bools, Floats
from visaudit.data.imageset import Mask, Sample

_OUTLINE_SIDE = 112  # As Broden's masks.


def pixel_mask(name: str, inside: Bools) -> Mask:
    """Return a mask of the pixels at which `inside` is true."""
    buffer = io.BytesIO()
    Image.fromarray(inside).save(buffer, "PNG", compress_level=1)
    return Mask(name, buffer.getvalue())


def outline_mask(name: str, outlines: Sequence[Sequence[float]], width: float, height: float) -> Mask:
    """Return a mask that fills polygons, each given as x, y, x, y, ... in the pixels of an image of this size."""
    canvas = Image.new("1", (_OUTLINE_SIDE, _OUTLINE_SIDE))
    for outline in outlines:
        points = np.reshape(outline, (-1, 2)) * _OUTLINE_SIDE / np.maximum([width, height], 1)
        if len(points) > 2:
            ImageDraw.Draw(canvas).polygon(points.ravel().tolist(), fill=1)
    return pixel_mask(name, np.asarray(canvas))


def has_regions(samples: Sequence[Sample]) -> bool:
    """Return whether any sample has a mask or a box."""
    return any(sample.masks or sample.boxes for sample in samples)


def regions_at(sample: Sample, size: tuple[float, float], xs: Floats, ys: Floats) -> dict[str, Bools]:
    """Return, for each concept, which points of a grid lie in its region.

    `xs` and `ys` are shares of the image's width and height. NaN stands for a point outside the image.
    """
    found: dict[str, Bools] = {}
    on_image = np.isfinite(ys)[:, None] & np.isfinite(xs)
    for name, png in sample.masks:
        pixels = np.asarray(Image.open(io.BytesIO(png), formats=["PNG"]), dtype=bool)
        rows, columns = (
            (np.nan_to_num(shares) * side).astype(int).clip(0, side - 1)
            for shares, side in zip((ys, xs), pixels.shape, strict=True)
        )
        found[name] = found.get(name, False) | (pixels[np.ix_(rows, columns)] & on_image)
    masked, across, down = set(found), xs * size[0], ys[:, None] * size[1]
    for name, x, y, width, height in sample.boxes:
        if name not in masked:
            found[name] = found.get(name, False) | (
                (across >= x) & (across < x + width) & (down >= y) & (down < y + height)
            )
    return found
