"""A square canvas whose coordinates run from 0 to 100."""

from dataclasses import dataclass, replace
from random import Random
from typing import Self

from PIL import Image, ImageDraw

Colour = tuple[int, int, int]

_PIXELS = 512  # Drawn large and then shrunk, because Pillow does not smooth its shapes.


def blend(first: Colour, second: Colour, share: float) -> Colour:
    """Return the colour that lies a `share` of the way from the first to the second."""
    red, green, blue = (round(a + (b - a) * share) for a, b in zip(first, second, strict=True))
    return red, green, blue


def vary(colour: Colour, random: Random, amount: float = 12) -> Colour:
    """Return the colour with each channel moved at random by up to `amount`."""
    red, green, blue = (min(255, max(0, round(value + random.uniform(-amount, amount)))) for value in colour)
    return red, green, blue


@dataclass(frozen=True)
class Canvas:
    """A picture, and the square of it that the coordinates from 0 to 100 span."""

    image: Image.Image
    left: float = 0
    top: float = 0
    scale: float = 1
    mirrored: bool = False

    @classmethod
    def blank(cls) -> Self:
        """Return a black canvas."""
        return cls(Image.new("RGB", (_PIXELS, _PIXELS)))

    def window(self, centre: float, bottom: float, size: float, mirrored: bool = False) -> Self:
        """Return the same picture, with 0–100 now spanning a square of `size` that stands on `bottom`."""
        return replace(self, left=centre - size / 2, top=bottom - size, scale=size / 100, mirrored=mirrored)

    def polygon(self, colour: Colour, *points: tuple[float, float]) -> None:
        """Draw a filled polygon."""
        ImageDraw.Draw(self.image).polygon([self._pixel(*point) for point in points], colour)

    def line(self, colour: Colour, width: float, *points: tuple[float, float]) -> None:
        """Draw a line through the points."""
        pixels = [self._pixel(*point) for point in points]
        ImageDraw.Draw(self.image).line(pixels, colour, max(1, self._length(width)), joint="curve")

    def box(self, colour: Colour, x0: float, y0: float, x1: float, y1: float, radius: float = 0) -> None:
        """Draw a filled rectangle between two corners, rounded by `radius`."""
        ImageDraw.Draw(self.image).rounded_rectangle(self._bounds(x0, y0, x1, y1), self._length(radius), colour)

    def oval(self, colour: Colour, x: float, y: float, rx: float, ry: float | None = None) -> None:
        """Draw a filled ellipse around (x, y) with the radii `rx` and `ry`, or a circle if only `rx` is given."""
        ry = rx if ry is None else ry
        ImageDraw.Draw(self.image).ellipse(self._bounds(x - rx, y - ry, x + rx, y + ry), colour)

    def gradient(self, upper: Colour, lower: Colour, y0: float, y1: float) -> None:
        """Fill the full width between the heights `y0` and `y1`, fading from one colour to the other."""
        first, last = self._pixel(0, y0)[1], self._pixel(0, y1)[1]
        for row in range(first, last + 1):
            self.image.paste(blend(upper, lower, (row - first) / (last - first)), (0, row, _PIXELS, row + 1))

    def _length(self, units: float) -> int:
        return round(units * self.scale * _PIXELS / 100)

    def _pixel(self, x: float, y: float) -> tuple[int, int]:
        x = 100 - x if self.mirrored else x
        per_unit = _PIXELS / 100
        return round((self.left + x * self.scale) * per_unit), round((self.top + y * self.scale) * per_unit)

    def _bounds(self, x0: float, y0: float, x1: float, y1: float) -> tuple[int, int, int, int]:
        (left, top), (right, bottom) = self._pixel(x0, y0), self._pixel(x1, y1)
        return min(left, right), top, max(left, right), bottom
