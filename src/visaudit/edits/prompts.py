"""Prompting SAM with no help from the user: where the object is likely to be, and which of SAM's masks is its."""

from collections.abc import Sequence

import numpy as np
from scipy import ndimage
from scipy.special import softmax

from visaudit.arrays import Bools, Floats, unit_rows
from visaudit.edits.given_masks import Corners
from visaudit.edits.mask_checks import Segmentation, central_weights, heaviest_piece, overlap, tidied
from visaudit.models.segmenter import PATCH_GRID, Outlines, Patches

_TEMPERATURE = 0.1
_BOX_LEVELS = (0.15, 0.3, 0.5)
_BOX_SLACK = 0.03
_LEAST_BOX_FILLED = 0.6


def saliency(patches: Patches) -> Floats:
    """Return how likely each patch is to be part of the object, from 0 to 1, as a square grid.

    Attention picks out a few telling patches, such as an eye. Averaging it over patches with similar features spreads
    it over the whole thing, and starves a small mark, which has few patches like it. Central things count for more.
    """
    features = _directions(patches)
    similarity = features @ features.T / _TEMPERATURE
    np.fill_diagonal(similarity, -np.inf)
    average = softmax(similarity, axis=1)
    spread = average @ (central_weights(PATCH_GRID).ravel() * (average @ np.sqrt(_attention(patches))))
    low, high = np.quantile(spread, [0.1, 0.99])
    return ((spread - low) / max(high - low, 1e-6)).clip(0, 1).reshape(PATCH_GRID, PATCH_GRID)


def prompt_boxes(salient: Floats) -> list[Corners]:
    """Return a loose, a middling and a tight box around the largest, most central salient thing, without repeats."""
    weights, boxes = (salient * central_weights(PATCH_GRID)) ** 2, []
    for level in _BOX_LEVELS:
        boxes.append(bounding_box(heaviest_piece(salient >= level * salient.max(), weights)))
    return list(dict.fromkeys(boxes))


def bounding_box(mask: Bools) -> Corners:
    """Return the smallest box around a square mask, which has no area if the mask is empty."""
    rows, columns = np.nonzero(mask)
    if not len(rows):
        return 0.0, 0.0, 0.0, 0.0
    left, top, right, bottom = np.array([columns.min(), rows.min(), columns.max() + 1, rows.max() + 1]) / len(mask)
    return float(left), float(top), float(right), float(bottom)


def box_mask(box: Corners, side: int, slack: float = 0.0) -> Bools:
    """Return a box, widened at each edge by this share of the photo, as a mask of `side` pixels."""
    left, top, right, bottom = box
    centres = (np.arange(side) + 0.5) / side
    across, down = ((low - slack < centres) & (centres < high + slack) for low, high in ((left, right), (top, bottom)))
    return down[:, None] & across


def best_outline(outlines: Outlines, patches: Patches, salient: Floats) -> Segmentation:
    """Return the one of SAM's masks that best matches the salient patches, with the measures that it is checked on."""
    likely = ((salient.ravel() - 0.1) / 0.3).clip(0, 1)
    candidates, scores = [], []
    every_logits = outlines.logits.reshape(-1, *outlines.logits.shape[2:])
    for logits, confidence in zip(every_logits, outlines.confidence.ravel().clip(0, 1).tolist(), strict=True):
        mask, stability = tidied(logits > 0), overlap(logits > 1, logits > -1)
        precision, recall = _mean(likely, _patch_shares(mask)), _mean(_patch_shares(mask, margin=4), likely)
        candidates.append(Segmentation(mask, confidence, stability))
        # Recall counts for more, since a part of the object that is left outside passes for background.
        scores.append(precision * recall**1.5 * np.sqrt(confidence * stability))
    best = candidates[int(np.argmax(scores))]

    inside, near = _patch_shares(best.mask), _patch_shares(best.mask, margin=6)
    attention, features = _attention(patches), _directions(patches)
    within, beyond = _mean(attention, inside), _mean(attention, 1 - near)
    likeness = features @ (inside @ features)
    alike = likeness > 0.5 * _mean(likeness, inside)
    return best._replace(
        prominence=within / max(within + beyond, 1e-6), completeness=_mean(near, alike * salient.ravel())
    )


def outline_within(outlines: Outlines, boxes: Sequence[Corners]) -> Segmentation:
    """Return the union of SAM's best mask in each of the user's boxes, or of the box where no mask spans it."""
    side, masks = outlines.logits.shape[-1], []
    for box, alternatives, confidence in zip(boxes, outlines.logits, outlines.confidence, strict=True):
        whole = box_mask(box, side)
        inside = [tidied((logits > 0) & box_mask(box, side, _BOX_SLACK)) for logits in alternatives]
        filled = np.array([overlap(box_mask(bounding_box(mask), side), whole) for mask in inside])
        best = int(np.argmax(filled * confidence))
        masks.append(inside[best] if filled[best] >= _LEAST_BOX_FILLED else whole)
    return Segmentation(np.any(masks, axis=0))


def _patch_shares(mask: Bools, margin: int = 0) -> Floats:
    """Return the share of each patch that lies within `margin` pixels of the mask."""
    step, widened = len(mask) // PATCH_GRID, ndimage.maximum_filter(mask, 2 * margin + 1)
    return widened.reshape(PATCH_GRID, step, PATCH_GRID, step).mean(axis=(1, 3)).ravel()


def _mean(values: Floats, weights: Floats) -> float:
    return float(values @ weights / max(weights.sum(), 1e-6))


def _attention(patches: Patches) -> Floats:
    """Return each patch's attention, with the heads weighted alike and a mean of 1."""
    return (patches.attention / patches.attention.mean(axis=1, keepdims=True)).mean(axis=0)


def _directions(patches: Patches) -> Floats:
    """Return each patch's features as a unit vector, less what all the photo's patches share."""
    return unit_rows(patches.features - patches.features.mean(axis=0))
