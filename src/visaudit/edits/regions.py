"""The part of a photo that an edit changes, or leaves alone."""

from dataclasses import dataclass, replace
from typing import Literal, Protocol, Self

import numpy as np
from PIL import Image, ImageFilter

from visaudit.arrays import Bools
from visaudit.edits.composite import filled, grown

Purpose = Literal["paint", "keep", "hide"]
# Margins are shares of the photo's side. Paint must not spill, a kept object must not lose its fur or its feet, and
# a patch that followed the outline would still show the hidden object's shape.
_MARGINS: dict[Purpose, float] = {"paint": 0.0, "keep": 0.008, "hide": 0.04}
_SOFTNESS = 0.7  # In the mask's pixels, which would otherwise show as steps.


class Region(Protocol):
    """Where an object lies in a photo."""

    @property
    def method(self) -> str:
        """What found the object, in words."""

    def opacity(self, size: tuple[int, int], purpose: Purpose) -> Image.Image:
        """Return a grey image of this size, which is white on the object and on the margin that the purpose needs."""

    def opposite(self, size: tuple[int, int]) -> Self:
        """Return the same shape, turned half way round the centre of a photo of this size."""

    def removed_from(self, image: Image.Image) -> Image.Image:
        """Return the photo without the object."""


@dataclass(frozen=True, eq=False)
class MaskRegion:
    """The region under an object mask, which is stretched over the whole photo."""

    mask: Bools
    method: str

    def opacity(self, size: tuple[int, int], purpose: Purpose) -> Image.Image:
        """Return the mask with its margin. Its edge is soft, so that an edit adds no hard outline."""
        hard = Image.fromarray(grown(self.mask, _MARGINS[purpose])).convert("L")
        return hard.filter(ImageFilter.GaussianBlur(_SOFTNESS)).resize(size, Image.Resampling.BILINEAR)

    def opposite(self, size: tuple[int, int]) -> Self:
        """Return the mask turned half way round, which is the same for a photo of any size."""
        return replace(self, mask=self.mask[::-1, ::-1])

    def removed_from(self, image: Image.Image) -> Image.Image:
        """Return the photo with the object's surroundings mirrored over it, which leaves no silhouette."""
        return Image.fromarray(filled(np.asarray(image), np.asarray(self.opacity(image.size, "hide")) > 127))
