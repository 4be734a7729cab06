"""The parts of a photo that should not decide its class, and how each is taken from a donor photo."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar, NamedTuple, Protocol, Self

import numpy as np

from visaudit.arrays import Bools
from visaudit.edits.colour import ColourTransfer, Palette
from visaudit.edits.composite import Pixels, blend, filled, grown, stretched, weights
from visaudit.edits.detail import Degradation
from visaudit.edits.spectrum import with_band
from visaudit.findings import SwapKind
from visaudit.studies.shortcuts.method.photos import Pair, Photo

GRID = 128  # Regions are square masks of this side, stretched over the photo.
_MARGIN, _WIDE_MARGIN = 0.03, 0.06


class Part(Protocol):
    """Something that one photo can be given from another."""

    kind: ClassVar[SwapKind]

    @property
    def recipients(self) -> tuple[int, ...]:
        """The sides of the pair whose photos can receive it."""

    @property
    def needs_masks(self) -> bool:
        """Whether it is only for photos whose object is known."""

    def swap(self, recipient: Photo, donor: Photo) -> Pixels:
        """Return the recipient with the donor's part."""


class Box(NamedTuple):
    """A rectangle, as fractions of the photo's width and height."""

    left: float
    top: float
    right: float
    bottom: float

    def mask(self) -> Bools:
        """Return the rectangle as a region's mask."""
        left, top, right, bottom = (round(GRID * edge) for edge in self)
        mask = np.zeros((GRID, GRID), dtype=bool)
        mask[top:bottom, left:right] = True
        return mask


@dataclass(frozen=True, eq=False)
class Background:
    """Everything outside the object. The parts in `held` stay as the recipient has them."""

    kind: ClassVar[SwapKind] = "background"
    recipients: ClassVar[tuple[int, ...]] = (0, 1)
    needs_masks: ClassVar[bool] = True
    held: tuple[Part, ...] = ()

    def swap(self, recipient: Photo, donor: Photo) -> Pixels:
        """Return the recipient's object on the donor's background."""
        return _paste(recipient, donor, np.ones((1, 1), dtype=bool), self.held)


@dataclass(frozen=True, eq=False)
class Region:
    """A fixed place in the photo, wherever the object does not lie.

    A `mark` is a pattern that the pixels themselves show there in one class. It is swapped even over the object.
    A `decoy` takes what lies beside the region in the donor, to show whether the place matters or any would do.
    """

    kind: ClassVar[SwapKind] = "region"
    recipients: ClassVar[tuple[int, ...]] = (0, 1)
    mask: Bools
    needs_masks: bool
    mark: bool = False
    decoy: bool = False
    held: tuple[Part, ...] = ()

    @cached_property
    def box(self) -> Box:
        """The smallest rectangle around the region."""
        rows, columns = (np.flatnonzero(self.mask.any(axis=axis)) for axis in (1, 0))
        return Box(*(float(edge) / GRID for edge in (columns[0], rows[0], columns[-1] + 1, rows[-1] + 1)))

    @property
    def area(self) -> float:
        """The share of the photo that it covers."""
        return float(self.mask.mean())

    @property
    def is_frame(self) -> bool:
        """Whether it runs around the photo's edge."""
        left, top, right, bottom = self.box
        return min(right - left, bottom - top) > 0.85 and not self.mask[GRID // 2, GRID // 2]

    def place(self) -> str:
        """Say where the region is, in a few words."""
        if self.is_frame:
            return "border"
        left, top, right, bottom = self.box
        row = ("top", "", "bottom")[int(1.5 * (top + bottom))]
        column = ("left", "", "right")[int(1.5 * (left + right))]
        if row and column:
            return f"{row} {column} corner"
        return f"{row or column} edge" if row or column else "centre"

    def erased(self, photo: Photo) -> Photo:
        """Return the photo with this region filled in from its surroundings."""
        return replace(photo, pixels=filled(photo.pixels, weights(self._with_margin, photo.pixels.shape) > 0.5))

    def widened(self) -> Self:
        """Return the region with a wide margin, which takes in the fringe of a mark whose place varies a little."""
        return replace(self, mask=grown(self.mask, _WIDE_MARGIN))

    @cached_property
    def _with_margin(self) -> Bools:
        return grown(self.mask, _MARGIN)

    def swap(self, recipient: Photo, donor: Photo) -> Pixels:
        """Return the recipient with the donor's pixels in this region."""
        if self.mark:
            shape = recipient.pixels.shape
            return blend(recipient.pixels, stretched(donor.pixels, shape), weights(self.mask, shape))
        if not self.needs_masks:
            recipient, donor = replace(recipient, mask=None), replace(donor, mask=None)
        if self.decoy:
            donor = self.erased(replace(donor, pixels=donor.background, mask=None))
        return _paste(recipient, donor, self.mask, self.held)


@dataclass(frozen=True, eq=False)
class Colour:
    """A class's typical tone curves and saturation. `transfers` is by the recipient's side, then by the donor's."""

    kind: ClassVar[SwapKind] = "colour"
    recipients: ClassVar[tuple[int, ...]] = (0, 1)
    needs_masks: ClassVar[bool] = False
    transfers: tuple[tuple[ColourTransfer, ...], ...]

    @classmethod
    def fit(cls, pair: Pair) -> Self:
        """Measure both classes. For the control, a class is given the colours of half of its photos."""
        images = [[photo.pixels for photo in photos] for photos in pair.photos]

        def transfer(recipient: int, donor: int) -> ColourTransfer:
            return ColourTransfer.between(images[recipient], Palette.of(images[donor][:: 1 + (recipient == donor)]))

        return cls(tuple((transfer(recipient, 0), transfer(recipient, 1)) for recipient in (0, 1)))

    def swap(self, recipient: Photo, donor: Photo) -> Pixels:
        """Return the recipient in the typical colours of the donor's class."""
        return self.transfers[recipient.side][donor.side](recipient.pixels)


@dataclass(frozen=True, eq=False)
class Detail:
    """The degradation that makes the photos of one `side` look like the other's, in sharpness, noise or compression.

    Lost detail cannot be put back, so it goes one way only. `control` is the same fit between halves of one class.
    """

    kind: ClassVar[SwapKind] = "detail"
    needs_masks: ClassVar[bool] = False
    side: int
    degradation: Degradation
    control: Degradation

    @property
    def recipients(self) -> tuple[int, ...]:
        """The one side that the degradation is for."""
        return (self.side,)

    def on_other_side(self) -> Self:
        """Return the same degradation, for the class that seems to have it already."""
        return replace(self, side=1 - self.side)

    def degraded(self, photo: Photo) -> Photo:
        """Return a photo with the degradation, if it is of the class that lacks it."""
        return replace(photo, pixels=self.degradation(photo.pixels)) if photo.side == self.side else photo

    def swap(self, recipient: Photo, donor: Photo) -> Pixels:
        """Return the recipient with the typical detail of the donor's class, if it can be given that."""
        if recipient.side != self.side:
            return recipient.pixels
        return (self.control if donor.side == self.side else self.degradation)(recipient.pixels)


@dataclass(frozen=True, eq=False)
class Pattern:
    """Something that repeats across the whole photo, such as scan lines, at a few `frequencies` of a square tile.

    `strongest` is the clearest of them, in cycles per pixel down and across. `side` is the class that has it.
    """

    kind: ClassVar[SwapKind] = "detail"
    recipients: ClassVar[tuple[int, ...]] = (0, 1)
    needs_masks: ClassVar[bool] = False
    frequencies: Bools
    strongest: tuple[float, float]
    side: int

    @property
    def alternates_rows(self) -> bool:
        """Whether every second row differs, as in interlaced video."""
        return abs(self.strongest[0]) > 0.45

    def describe(self) -> str:
        """Say what the pattern looks like, in a few words."""
        down, across = np.abs(self.strongest)
        direction = "horizontal" if down > 3 * across else "vertical" if across > 3 * down else "slanting"
        return f"{direction} lines about {1 / np.hypot(down, across):.0f} pixels apart"

    def erased(self, photo: Photo) -> Photo:
        """Return the photo without these frequencies."""
        return replace(photo, pixels=with_band(photo.pixels, self.frequencies, None))

    def swap(self, recipient: Photo, donor: Photo) -> Pixels:
        """Return the recipient with what the donor has at these frequencies."""
        return with_band(recipient.pixels, self.frequencies, donor.pixels)


def decoy_of(part: Part) -> Part | None:
    """Return a swap that would have the same effect if the model did not really use this part, where one is needed.

    With no object to leave out, a region can be a piece of the scene like any other, so its decoy takes a neighbouring
    piece. A degradation can merely damage a photo, so its decoy degrades the other class, which should then lose too.
    """
    if isinstance(part, Region) and not (part.mark or part.needs_masks):
        return replace(part, decoy=True)
    return part.on_other_side() if isinstance(part, Detail) else None


def _paste(recipient: Photo, donor: Photo, where: Bools, held: tuple[Part, ...]) -> Pixels:
    shape = recipient.pixels.shape
    cover = weights(where, shape) * recipient.outside_object
    given = Photo(donor.name, donor.side, donor.background)
    for part in held:
        if isinstance(part, Region):
            cover = cover * (1 - weights(part.mask, shape))
        elif donor.side != recipient.side:
            given = replace(given, pixels=part.swap(given, recipient))
    return blend(recipient.pixels, stretched(given.pixels, shape), cover)
