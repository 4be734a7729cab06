"""A rectangle of pixels."""

from typing import NamedTuple, Self

import numpy as np

from visaudit.arrays import Bools


class Rectangle(NamedTuple):
    """The rows from `top` and the columns from `left`, up to but not including `bottom` and `right`."""

    top: int
    left: int
    bottom: int
    right: int

    @classmethod
    def around(cls, mask: Bools) -> Self:
        """Return the smallest rectangle that holds a mask, which must not be empty."""
        rows, columns = (np.flatnonzero(mask.any(axis=axis)) for axis in (1, 0))
        return cls(int(rows[0]), int(columns[0]), int(rows[-1]) + 1, int(columns[-1]) + 1)

    @property
    def shape(self) -> tuple[int, int]:
        """The number of rows and the number of columns."""
        return self.bottom - self.top, self.right - self.left

    @property
    def slices(self) -> tuple[slice, slice]:
        """The index that takes the rectangle from an image."""
        return slice(self.top, self.bottom), slice(self.left, self.right)
