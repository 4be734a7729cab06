"""Measuring and tidying masks, and the checks that each must pass."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from PIL import Image
from scipy import ndimage

from visaudit.arrays import Bools, Floats

TINY = "the mask is empty or tiny"
NEARLY_EVERYTHING = "the mask covers nearly everything"
ON_BORDER = "the mask hugs the border"
FRAGMENTS = "the mask is in fragments"
AT_EDGE = "the mask lies far from the centre, where marks are"
FIXED_MARK = "the mask is in one place throughout its class, as a mark would be"
UNSURE = "the segmenter is unsure of the mask"
NO_OBJECT = "nothing in the photo stands out as an object"
INCOMPLETE = "parts of the object seem to lie outside the mask"
INVERTED = "your mask covers the whole border, so its black and white may be swapped"

_LEAST_AREA, _MOST_AREA = 0.005, 0.85
_LEAST_GIVEN_AREA, _MOST_GIVEN_AREA = 0.001, 0.95
_FRAMED_AREA, _FRAME_FILLED = 0.55, 0.97  # A large rectangle is the inside of a border, and not an object.
_MOST_BORDER, _MOST_GIVEN_BORDER = 0.35, 0.95
_LEAST_IN_TWO_PIECES = 0.85
_LEAST_CONFIDENCE, _LEAST_STABILITY, _LEAST_PROMINENCE, _LEAST_COMPLETENESS = 0.7, 0.6, 0.65, 0.8
_LEAST_CENTRALITY, _MARK_CENTRALITY = 0.66, 0.9
_MARK_SHARE, _MARK_OVERLAP, _FEWEST_MARKS, _LARGEST_MARK = 0.3, 0.7, 4, 0.15
_SPECK, _PINHOLE = 0.02, 0.05
_CENTRAL_SIGMA = 0.425
_DIAGONALS_TOUCH = np.ones((3, 3))


class Segmentation(NamedTuple):
    """A segmenter's mask, and the evidence for it. Each measure runs from 0 to 1, and is 1 where it does not apply."""

    mask: Bools
    confidence: float = 1.0  # The segmenter's estimate of the mask's overlap with the true one.
    stability: float = 1.0  # How little the mask changes when the segmenter is nudged.
    prominence: float = 1.0  # How far what is inside stands out from the rest of the photo.
    completeness: float = 1.0  # The share of the salient things like the object that are inside.


def resized(mask: Bools, side: int) -> Bools:
    """Return the mask stretched to `side` pixels, with smooth edges."""
    return np.asarray(Image.fromarray(mask.astype(np.float32)).resize((side, side), Image.Resampling.BILINEAR)) >= 0.5


def border_share(mask: Bools) -> float:
    """Return the share of the image's outline that the mask reaches. SAM often stops a pixel short of the edge."""
    return float(np.mean([edge.any(axis=0).mean() for edge in (mask[:2], mask[-2:], mask.T[:2], mask.T[-2:])]))


def overlap(first: Bools, second: Bools) -> float:
    """Return the intersection over union (IoU) of two masks, which is 0 if both are empty."""
    return float((first & second).sum() / max((first | second).sum(), 1))


def central_weights(side: int) -> Floats:
    """Return the prior that an object is central: a Gaussian that is 1 at the centre and a quarter in the corners."""
    along = np.exp(-0.5 * (((np.arange(side) + 0.5) / side - 0.5) / _CENTRAL_SIGMA) ** 2)
    return np.outer(along, along)


def heaviest_piece(mask: Bools, weights: Floats) -> Bools:
    """Return the connected piece of the mask whose weights have the largest sum."""
    pieces, _ = ndimage.label(mask)
    return mask & (pieces == np.bincount(pieces.ravel(), (weights * mask).ravel()).argmax())


def tidied(mask: Bools) -> Bools:
    """Return the mask without its specks and pinholes, both measured against its area."""
    area = mask.sum()
    pieces, _ = ndimage.label(mask, _DIAGONALS_TOUCH)
    mask = mask & (np.bincount(pieces.ravel()) >= _SPECK * area)[pieces]
    holes, _ = ndimage.label(ndimage.binary_fill_holes(mask) & ~mask)
    return mask | ((holes > 0) & (np.bincount(holes.ravel()) < _PINHOLE * area)[holes])


def shape_fault(mask: Bools) -> str | None:
    """Return why a segmenter's mask cannot be that of an object, or None if it can."""
    if mask.mean() < _LEAST_AREA:
        return TINY
    spanned = mask.any(axis=0).mean() * mask.any(axis=1).mean()
    fills_a_frame = spanned > _FRAMED_AREA and mask.mean() > _FRAME_FILLED * spanned
    if mask.mean() > _MOST_AREA or fills_a_frame:
        return NEARLY_EVERYTHING
    if border_share(mask) > _MOST_BORDER:
        return ON_BORDER
    if _centrality(mask) < _LEAST_CENTRALITY:
        return AT_EDGE
    sizes = np.bincount(ndimage.label(mask, _DIAGONALS_TOUCH)[0].ravel())[1:]
    return FRAGMENTS if np.sort(sizes)[-2:].sum() < _LEAST_IN_TWO_PIECES * sizes.sum() else None


def segmentation_fault(found: Segmentation) -> str | None:
    """Return why a segmenter's mask should be dropped, or None if it passes every check."""
    if fault := shape_fault(found.mask):
        return fault
    if found.prominence < _LEAST_PROMINENCE:
        return NO_OBJECT
    if found.confidence < _LEAST_CONFIDENCE or found.stability < _LEAST_STABILITY:
        return UNSURE
    return INCOMPLETE if found.completeness < _LEAST_COMPLETENESS else None


def fixed_marks(masks: Sequence[Bools], labels: Sequence[str | None]) -> list[bool]:
    """Return which masks outline something off-centre that stays in place in their class and is missing from another.

    In a photo with no object, a logo or a ruler is the most salient thing. Calling it the object would hide it.
    """
    rows_by_label: dict[str | None, list[int]] = {}
    for row, label in enumerate(labels):
        rows_by_label.setdefault(label, []).append(row)
    shares = {label: np.mean([masks[row] for row in rows], axis=0) for label, rows in rows_by_label.items()}
    marks = [False] * len(masks)
    for label, rows in rows_by_label.items():
        usual = shares[label] >= max(_MARK_SHARE, _FEWEST_MARKS / len(rows))
        if not usual.any() or _centrality(usual) >= _MARK_CENTRALITY or usual.mean() > _LARGEST_MARK:
            continue
        if any(share[usual].mean() < shares[label][usual].mean() / 2 for share in shares.values()):
            for row in rows:
                marks[row] = overlap(masks[row], usual) >= _MARK_OVERLAP
    return marks


def given_mask_fault(mask: Bools) -> str | None:
    """Return why a user's mask is of no use, or None. The user is trusted on where the object is, and its shape."""
    if mask.mean() < _LEAST_GIVEN_AREA:
        return TINY
    if mask.mean() > _MOST_GIVEN_AREA:
        return NEARLY_EVERYTHING
    return INVERTED if border_share(mask) > _MOST_GIVEN_BORDER else None


def _centrality(mask: Bools) -> float:
    return float(central_weights(len(mask))[mask].mean())
