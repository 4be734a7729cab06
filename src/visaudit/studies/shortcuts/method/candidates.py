"""Proposes the parts worth swapping, from the photos alone."""

from collections.abc import Sequence
from itertools import groupby

import numpy as np
from scipy import fft, ndimage

from visaudit.arrays import Bools, Floats
from visaudit.edits.composite import Pixels, stretched
from visaudit.edits.detail import DEGRADATIONS, Degradation, central_crop, signature
from visaudit.edits.mask_checks import border_share
from visaudit.edits.spectrum import frequency_radii, spectral_peaks
from visaudit.studies.shortcuts.method.parts import GRID, Box, Detail, Pattern, Region
from visaudit.studies.shortcuts.method.photos import Pair

_STRIP, _FRAMES = 0.25, (0.07, 0.16)
# For the mean of t² around a pixel, which is about 1 where the classes do not differ.
_MARK_CORE, _MARK_EDGE = 7.0, 3.5
_LARGEST_MARK, _LARGEST_HOLE = 0.45, 0.12
_PIXEL_NOISE = 2.0  # In grey levels. It keeps t finite where all the photos are flat.
_PAINT_DIFFERS = 20.0  # In grey levels.
_SMALLEST_PAINTED, _LEAST_OUTLINE = 0.1, 0.25  # As shares of the photo, and of its outline.
# How many times the other class's power a frequency has, as a logarithm.
_PATTERN_CORE, _PATTERN_EDGE = np.log(12), np.log(2)
_PATTERN_T, _WIDEST_PATTERN, _LARGEST_TILE, _FEWEST_CYCLES = 5.0, 0.2, 64, 4
_DETAIL_DIFFERS, _DETAIL_CLOSER, _NEARLY_AS_CLOSE, _DETAILS_TRIED = 3.0, 0.85, 1.5, 4


def edge_regions(needs_masks: bool) -> list[Region]:
    """Return a strip along each edge, and a thin and a wide frame."""
    far = 1 - _STRIP
    strips = [Box(0, 0, 1, _STRIP), Box(0, far, 1, 1), Box(0, 0, _STRIP, 1), Box(far, 0, 1, 1)]
    frames = [~Box(width, width, 1 - width, 1 - width).mask() for width in _FRAMES]
    return [Region(mask, needs_masks) for mask in (*(strip.mask() for strip in strips), *frames)]


def trimmed(region: Region) -> list[Region]:
    """Return the region with two fifths cut from each of its sides in turn."""
    left, top, right, bottom = box = region.box
    across, down = 0.4 * (right - left), 0.4 * (bottom - top)
    cuts = [{"left": left + across}, {"right": right - across}, {"top": top + down}, {"bottom": bottom - down}]
    masks = (region.mask & box._replace(**cut).mask() for cut in cuts)
    return [Region(mask, region.needs_masks, held=region.held) for mask in masks if mask.any()]


def fixed_mark(pair: Pair) -> Region | None:
    """Return the pixels where one class has a pattern that the other lacks, such as text or a border, if any.

    The test is Welch's t on each pixel's difference from its surroundings. Objects do not line up from photo to photo
    that exactly, so only something printed in one place stands out.
    """
    first, second = (np.stack([_fine_structure(photo.pixels) for photo in photos]) for photos in pair.photos)
    variance = sum((images.var(axis=0, ddof=1) + _PIXEL_NOISE**2) / len(images) for images in (first, second))
    t_squared = ((first.mean(axis=0) - second.mean(axis=0)) ** 2 / variance).mean(axis=-1)
    evidence = ndimage.gaussian_filter(t_squared, 1.5) / (1 + 4 / pair.size)  # Few photos give t heavier tails.
    mark = ndimage.binary_propagation(evidence > _MARK_CORE, mask=evidence > _MARK_EDGE)
    mark = _with_small_holes_filled(ndimage.binary_dilation(mark, iterations=2))
    return Region(mark, needs_masks=False, mark=True) if 0 < mark.mean() <= _LARGEST_MARK else None


def painted_area(pair: Pair) -> Region | None:
    """Return an area at the edge that is the same in most photos of one class and unlike that in the other, if any.

    This outlines a thick border or a black surround exactly, where `fixed_mark` would take in half of the photo.
    """
    stacks = [np.stack([stretched(photo.pixels, (GRID, GRID)) for photo in photos]) for photos in pair.photos]
    painted = np.zeros((GRID, GRID), dtype=bool)
    for side, images in enumerate(stacks):
        typical = np.median(images, axis=0).astype(np.float32)
        within, across = (np.median(np.abs(stacks[index] - typical), axis=0).max(axis=-1) for index in (side, 1 - side))
        painted |= (within <= _PIXEL_NOISE) & (across >= _PAINT_DIFFERS)
    area = ndimage.binary_dilation(ndimage.binary_opening(painted, iterations=2), iterations=1)
    # On a plain background, smaller objects leave a ring that is the same in one class. It does not reach the edge.
    is_border = border_share(area) >= _LEAST_OUTLINE and _SMALLEST_PAINTED <= area.mean() <= _LARGEST_MARK
    return Region(area, needs_masks=False, mark=True) if is_border else None


def periodic_pattern(pair: Pair) -> Pattern | None:
    """Return the few frequencies at which one class has far more power than the other all over the photo, if any."""
    tile = min(_LARGEST_TILE, *(min(photo.pixels.shape[:2]) // 4 * 2 for photos in pair.photos for photo in photos))
    first, second = (np.stack([spectral_peaks(photo.pixels, tile) for photo in photos]) for photos in pair.photos)
    excess = np.median(second, axis=0) - np.median(first, axis=0)
    # The median's standard error, from the quartiles, so that a few photos that break the rule do not hide it.
    spreads = [np.subtract(*np.quantile(peaks, [0.75, 0.25], axis=0)) for peaks in (first, second)]
    sure = np.abs(excess) > _PATTERN_T * np.hypot(*spreads) / np.sqrt(pair.size)
    # A gap in one class's spectrum, as pixelation leaves, is no pattern in the other's.
    heights = np.where(excess > 0, np.median(second, axis=0), np.median(first, axis=0))
    size = np.minimum(np.abs(excess), heights) * (frequency_radii(tile) >= _FEWEST_CYCLES)
    row, column = np.unravel_index(np.argmax(size * sure), size.shape)
    size = fft.fftshift(size * (np.sign(excess) == np.sign(excess[row, column])))
    edge = max(_PATTERN_EDGE, np.quantile(size, 1 - _WIDEST_PATTERN))
    found = ndimage.binary_propagation((size > max(edge, _PATTERN_CORE)) & fft.fftshift(sure), mask=size > edge)
    if not found.any():
        return None
    frequencies = ndimage.maximum_filter(fft.ifftshift(found), 3, mode="wrap")
    strongest = fft.fftfreq(tile)[[row, column]].tolist()
    return Pattern(frequencies, (strongest[0], strongest[1]), int(excess[row, column] > 0))


def detail_changes(pair: Pair, degradations: Sequence[Degradation] = DEGRADATIONS) -> list[Detail]:
    """Return the degradations that bring one class's detail closest to the other's, if the two differ in it."""
    crops = [[central_crop(photo.pixels) for photo in photos] for photos in pair.photos]
    natural = [np.stack([signature(crop) for crop in side]) for side in crops]
    spread = np.sqrt(np.mean([side.var(axis=0, ddof=1) for side in natural], axis=0)) + 0.01
    typical = [np.median(side, axis=0) for side in natural]
    if np.abs((typical[0] - typical[1]) / spread).max() * np.sqrt(pair.size / 2) < _DETAIL_DIFFERS:
        return []

    def distance(signatures: Floats, target: Floats) -> float:
        return float(np.linalg.norm((np.median(signatures, axis=0) - target) / spread))

    found: dict[Detail, float] = {}
    for side in (0, 1):
        degraded = {edit: np.stack([signature(edit(crop)) for crop in crops[side]]) for edit in degradations}
        degraded[Degradation()] = natural[side]
        to_other = {edit: distance(values, typical[1 - side]) for edit, values in degraded.items()}
        half = np.median(natural[side][1::2], axis=0)
        to_half = {edit: distance(values[::2], half) for edit, values in degraded.items()}
        for _, members in groupby(degradations, lambda edit: edit.family):
            family = list(members)
            edit, control = min(family, key=to_other.__getitem__), min(family, key=to_half.__getitem__)
            if to_other[edit] < _DETAIL_CLOSER * to_other[Degradation()]:
                differs = to_half[control] < _DETAIL_CLOSER * to_half[Degradation()] and control != edit
                found[Detail(side, edit, control if differs else Degradation())] = to_other[edit]
    # A poor likeness can move a model that ignores the real difference.
    nearest = sorted(found, key=found.__getitem__)[:_DETAILS_TRIED]
    return [detail for detail in nearest if found[detail] <= _NEARLY_AS_CLOSE * found[nearest[0]]]


def _fine_structure(pixels: Pixels) -> Floats:
    values = stretched(pixels, (GRID, GRID)).astype(np.float32)
    return values - ndimage.gaussian_filter(values, (3, 3, 0))


def _with_small_holes_filled(mask: Bools) -> Bools:
    """A patch of one colour shows only at its edge. The inside of a frame is a hole too, but a large one."""
    gaps, _ = ndimage.label(~mask)
    return mask | (np.bincount(gaps.ravel()) < _LARGEST_HOLE * mask.size)[gaps]
