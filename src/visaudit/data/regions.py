"""Where in an image its concepts are: masks, or boxes for a concept that has none."""

import io
from collections.abc import Sequence

import numpy as np
from PIL import Image, ImageDraw

from visaudit.arrays import Bools, Floats
from visaudit.data.imageset import Mask, Sample

_OUTLINE_SIDE = 112  # As Broden's masks.


def pixel_mask(name: str, inside: Bools) -> Mask:
    buffer = io.BytesIO()
    Image.fromarray(inside).save(buffer, "PNG", compress_level=1)
    return Mask(name, buffer.getvalue())


def outline_mask(name: str, outlines: Sequence[Sequence[float]], width: float, height: float) -> Mask:
    """Each outline is x, y, x, y, ... in pixels."""
    canvas = Image.new("1", (_OUTLINE_SIDE, _OUTLINE_SIDE))
    for outline in outlines:
        points = np.reshape(outline, (-1, 2)) * _OUTLINE_SIDE / np.maximum([width, height], 1)
        if len(points) > 2:
            ImageDraw.Draw(canvas).polygon(points.ravel().tolist(), fill=1)
    return pixel_mask(name, np.asarray(canvas))


def has_regions(samples: Sequence[Sample]) -> bool:
    return any(sample.masks or sample.boxes for sample in samples)


def regions_at(sample: Sample, size: tuple[float, float], xs: Floats, ys: Floats) -> dict[str, Bools]:
    """Each concept on a grid of points, given as shares of the image's width and height. NaN is outside the image."""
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
