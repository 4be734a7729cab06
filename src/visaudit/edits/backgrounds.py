"""The edits of ImageNet-9 (Xiao et al. 2020), which take a photo's object and its background apart."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from visaudit.arrays import Bools, Floats
from visaudit.edits.composite import Pixels, blend, grown, stretched, weights
from visaudit.edits.rectangle import Rectangle

_BOX_MARGIN = 0.02  # A mask's edge is rough, and a sliver of the object would be repeated in every tile.
_SMALLEST_STRIP = 0.05  # As a share of the photo. Repeating a thinner strip gives stripes, and not a background.


def can_be_tiled(mask: Bools) -> bool:
    """Return whether the box around a mask leaves enough background to fill the box with."""
    strip = _largest_strip(Rectangle.around(grown(mask, _BOX_MARGIN)), mask.shape)
    return math.prod(strip.shape) >= _SMALLEST_STRIP * mask.size


@dataclass(frozen=True, eq=False)
class MaskedPhoto:
    """A photo and its object's mask, which is square, is stretched over the photo, and passes `can_be_tiled`."""

    pixels: Pixels
    mask: Bools

    def box_blacked_out(self) -> Pixels:
        """Return Only-BG-B, in which the object's box is black."""
        edited = self.pixels.copy()
        edited[self._box.slices] = 0
        return edited

    def box_tiled(self) -> Pixels:
        """Return Only-BG-T, in which the largest strip beside the object's box is repeated over the box."""
        height, width = self.pixels.shape[:2]
        strip = _largest_strip(self._box, (height, width))
        rows = strip.top + (np.arange(height) - strip.top) % strip.shape[0]
        columns = strip.left + (np.arange(width) - strip.left) % strip.shape[1]
        edited = self.pixels.copy()
        edited[self._box.slices] = self.pixels[np.ix_(rows, columns)][self._box.slices]
        return edited

    def object_blacked_out(self) -> Pixels:
        """Return No-FG, in which the object is a black silhouette."""
        return blend(self.pixels, np.zeros_like(self.pixels), self._cover)

    def object_alone(self) -> Pixels:
        """Return Only-FG, which is the object on black."""
        return self.object_on(np.zeros_like(self.pixels))

    def object_on(self, background: Pixels) -> Pixels:
        """Return the object, at its own place and size, on a background that is stretched to fit."""
        return blend(stretched(background, self.pixels.shape), self.pixels, self._cover)

    @cached_property
    def _cover(self) -> Floats:
        return weights(self.mask, self.pixels.shape)

    @cached_property
    def _box(self) -> Rectangle:
        top, left, bottom, right = Rectangle.around(grown(self.mask, _BOX_MARGIN))
        down, across = np.divide(self.pixels.shape[:2], self.mask.shape)
        return Rectangle(round(top * down), round(left * across), round(bottom * down), round(right * across))


def _largest_strip(box: Rectangle, shape: tuple[int, ...]) -> Rectangle:
    """Return the largest of the four strips of an image that lie above, below, left and right of a box."""
    height, width = shape
    strips = (
        Rectangle(0, 0, box.top, width),
        Rectangle(box.bottom, 0, height, width),
        Rectangle(0, 0, height, box.left),
        Rectangle(0, box.right, height, width),
    )
    return max(strips, key=lambda strip: math.prod(strip.shape))
