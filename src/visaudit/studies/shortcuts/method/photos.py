"""The photos that a swap test works on."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from visaudit.arrays import Bools, Floats
from visaudit.edits.composite import Pixels, filled, grown, weights

# A function from images to the probability of each of the model's classes.
Scorer = Callable[[Sequence[Pixels]], Floats]

MIN_PHOTOS = 12
FEWEST_IN_A_HALF = 4
_CHOOSING_SHARE, _FEWEST_CHOOSING, _MOST_CHOOSING = 0.35, 5, 16
# A donor's object is removed with a wide margin, since any of it that stayed would pass for its background.
_KEPT_MARGIN, _REMOVED_MARGIN = 0.01, 0.05


@dataclass(frozen=True, eq=False)
class Photo:
    """A photo at about the size that the model sees, and where its object is, if that is known.

    `side` is 0 or 1, and says which class of the pair it belongs to. `mask` is square, and stretched over the photo.
    """

    name: str
    side: int
    pixels: Pixels
    mask: Bools | None = None

    @cached_property
    def outside_object(self) -> Floats:
        """A weight for each pixel, which is zero on the object. With no mask, it is one everywhere."""
        if self.mask is None:
            return np.ones(self.pixels.shape[:2], dtype=np.float32)
        return 1 - weights(grown(self.mask, _KEPT_MARGIN), self.pixels.shape)

    @cached_property
    def background(self) -> Pixels:
        """The photo with its object filled in."""
        if self.mask is None:
            return self.pixels
        return filled(self.pixels, weights(grown(self.mask, _REMOVED_MARGIN), self.pixels.shape) > 0.25)


class Pair(NamedTuple):
    """Some photos of each of two classes, and the model's output for each class."""

    photos: tuple[Sequence[Photo], Sequence[Photo]]
    outputs: tuple[int, int]

    @property
    def size(self) -> int:
        """How many photos of each class can be matched with one of the other."""
        return min(map(len, self.photos))

    def first(self, count: int) -> "Pair":
        """Return the pair with at most `count` photos of each class."""
        return Pair((self.photos[0][:count], self.photos[1][:count]), self.outputs)

    def after(self, count: int) -> "Pair":
        """Return the pair without the first `count` photos of each class."""
        return Pair((self.photos[0][count:], self.photos[1][count:]), self.outputs)

    def edited(self, edit: Callable[[Photo], Photo]) -> "Pair":
        """Return the pair with every photo edited."""
        return Pair((list(map(edit, self.photos[0])), list(map(edit, self.photos[1]))), self.outputs)

    def masked(self) -> "Pair":
        """Return the pair with only the photos that have a mask."""
        first, second = ([photo for photo in photos if photo.mask is not None] for photos in self.photos)
        return Pair((first, second), self.outputs)

    def split(self) -> tuple["Pair", "Pair"]:
        """Return the photos that choose a part, and those that confirm it. Confirming needs more."""
        count = int(np.clip(round(_CHOOSING_SHARE * self.size), _FEWEST_CHOOSING, _MOST_CHOOSING))
        return self.first(count), self.after(count)
