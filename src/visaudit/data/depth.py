"""The rule that turns pixels of more than eight bits, signed ones and floats into the eight bits that models see."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image

_USUAL_WHITES = (1, 255, 1023, 4095, 16383, 65535)
_OVERSHOOT = 0.01  # Resampling leaves values a little outside their range.
_STRAY_PIXELS, _STRAY_IMAGES = 0.001, 0.01
_MEASURED_SIDE = 1024
_NO_DATA = 1e30  # Maps and depth images mark a missing value with the largest float.


class PixelRange(NamedTuple):
    """The values that become black and white."""

    low: float
    high: float


class Storage(NamedTuple):
    """How a file stores its image, as its header says.

    `depth` names the kind of number in a deep image, and is empty for an ordinary one. Images of one depth are taken
    to share a scale. `orientation` is that of EXIF, where Pillow does not apply it itself.
    """

    size: tuple[int, int]
    format: str
    depth: str = ""
    several_frames: bool = False
    orientation: int = 1


class DeepPixels(NamedTuple):
    """An image's own values, as rows × columns × one or three channels.

    `opacity` runs from 0 to 1, and `missing` is a value that stands for no measurement. An `inverted` image shows
    its lowest value as white.
    """

    values: NDArray[Any]
    opacity: NDArray[Any] | None = None
    missing: float | None = None
    inverted: bool = False

    @classmethod
    def of_channels(cls, values: NDArray[Any]) -> "DeepPixels":
        """Return the pixels of an array whose second or fourth channel, if that is its last, is its opacity."""
        values = np.atleast_3d(values)
        if values.shape[2] in (1, 3):
            return cls(values)
        alpha = np.nan_to_num(values[..., -1].astype(np.float32))
        # Programs write "opaque" as 1, as 255, or as the largest value of the sensor or of the type.
        return cls(values[..., :-1], alpha / (alpha.max() or 1))

    def extent(self) -> PixelRange | None:
        """Return the range of the values without the most extreme, such as hot pixels, or None if all are missing."""
        step = math.ceil(max(self.values.shape[:2]) / _MEASURED_SIDE)
        values = self.values[::step, ::step]
        known = values[self._known(values)]
        if not known.size:
            return None
        stray = min(math.ceil(_STRAY_PIXELS * known.size / values.shape[2]) * values.shape[2], (known.size - 1) // 4)
        ends = [stray, known.size - 1 - stray]
        return PixelRange(*map(float, np.partition(known, ends)[ends]))

    def eight_bit(self, pixel_range: PixelRange | None = None) -> Image.Image:
        """Return the picture, with missing values black. Without a range, the image is scaled as a set of one."""
        low, high = pixel_range or shared_range([self.extent()])
        levels: NDArray[np.uint8] = np.zeros(self.values.shape, np.uint8)
        for start in range(0, len(levels), 256):  # In bands, since the sums need eight bytes a value.
            values = self.values[start : start + 256]
            shares = (values.astype(np.float64).clip(low, high) - low) / (high - low)
            shares = np.where(self._known(values), 1 - shares if self.inverted else shares, 0)
            levels[start : start + 256] = np.rint(255 * shares)
        image = Image.fromarray(levels[..., 0] if levels.shape[2] == 1 else levels)
        if self.opacity is not None:
            image.putalpha(Image.fromarray(np.rint(255 * self.opacity.clip(0, 1)).astype(np.uint8)))
        return image

    def _known(self, values: NDArray[Any]) -> NDArray[np.bool_]:
        known = np.abs(values) < np.float64(_NO_DATA) if values.dtype.kind == "f" else np.ones(values.shape, bool)
        return known if self.missing is None else known & (values != self.missing)


def depth_name(kind: np.dtype[Any]) -> str:
    """Return the name under which images with this type of number share a range, or nothing if they need none."""
    if kind.kind in "fi":
        return "floating-point" if kind.kind == "f" else "signed"
    return f"{8 * kind.itemsize}-bit" if kind.itemsize > 1 else ""


def shared_range(extents: Sequence[PixelRange | None]) -> PixelRange:
    """Return one range for a set of images, from the extent of each.

    It spans their values, apart from one image in a hundred at each end. Where they fill at least half of a usual
    range, such as 0 to 4095, that range is taken: a model has most likely been trained with it, and it stays the
    same when images are added.
    """
    known = [extent for extent in extents if extent] or [PixelRange(0, 1)]
    stray = int(_STRAY_IMAGES * len(known))
    low, high = sorted(extent.low for extent in known)[stray], sorted(extent.high for extent in known)[-1 - stray]
    white = next((top for top in _USUAL_WHITES if -_OVERSHOOT * top <= low and high <= (1 + _OVERSHOOT) * top), None)
    if white and (high - low >= white / 2 or low == high):
        return PixelRange(0.0, float(white))
    return PixelRange(low, high) if low < high else PixelRange(min(low, 0.0), max(high, 0.0))
