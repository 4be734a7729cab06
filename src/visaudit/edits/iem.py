"""Inpainting-error maximisation (Savarese et al., CVPR 2021), a segmenter that needs no weights.

It seeks the mask whose two sides predict each other worst, where a side is predicted by blurring the other into it.
The objective is the sum, over both sides, of the mean error of that prediction less a penalty on the side's spread of
colour. Unlike the paper, we work at 64 pixels, call the side that touches less of the border the object, and climb
from two starts, whose agreement says how far to trust the mask.
"""

from collections.abc import Sequence
from functools import cache

import numpy as np
from PIL import Image
from scipy import ndimage
from scipy.spatial.distance import cdist

from visaudit.arrays import Bools, Floats
from visaudit.edits.mask_checks import (
    Segmentation,
    border_share,
    central_weights,
    heaviest_piece,
    resized,
    tidied,
)

IEM_SIDE = 64
# The published half-size kernel. More steps, or more weight on the spread, let masks drift to the sky or the ground.
KERNEL_WIDTH, SIGMA, STEPS, SPREAD_WEIGHT = 7, 2.5, 24, 0.001
# This share of the whole image is added to every blurred pixel, so one out of the kernel's reach gets the mean colour.
FAR_WEIGHT = 1e-8
_START_MARGIN = 0.3
_PLAIN_AGREEMENT = 0.95
_IMAGES_AT_ONCE = 2  # More would not fit in the processor's cache.


def segment_pictures(pictures: Sequence[Image.Image], side: int) -> list[Segmentation]:
    """Return each picture's object as a mask of `side` pixels, with the two starts' agreement as its stability."""
    small = [picture.resize((IEM_SIDE, IEM_SIDE), Image.Resampling.BILINEAR) for picture in pictures]
    images = np.stack([np.asarray(picture, dtype=np.float32).transpose(2, 0, 1) for picture in small]) / 127.5 - 1
    found = []
    for batch in np.split(images, range(_IMAGES_AT_ONCE, len(images), _IMAGES_AT_ONCE)):
        from_square = climb(batch, np.stack([centred_square(IEM_SIDE, _START_MARGIN)] * len(batch)))
        from_colour = climb(batch, np.stack([_unlike_border(image) for image in batch]))
        for image, first, second in zip(batch, from_square, from_colour, strict=True):
            agreement = _agreement(image, first, second)
            # Either mask can miss a part. But on a plain background, the square can stall with much that is empty.
            mask = second if agreement >= _PLAIN_AGREEMENT else first | second
            found.append(Segmentation(tidied(resized(mask, side)), stability=agreement))
    return found


def centred_square(side: int, margin: float = 0.2) -> Bools:
    """Return a mask of `side` pixels that leaves out this share of the image at each edge."""
    mask, edge = np.zeros((side, side), dtype=bool), int(side * margin)
    mask[edge : side - edge, edge : side - edge] = True
    return mask


def climb(images: Floats, starts: Bools, steps: int = STEPS) -> Bools:
    """Return the object in each of images × channels × side × side, whose values run from −1 to 1.

    Each mask begins as its entry in `starts`, and its boundary moves by up to a pixel a step.
    """
    masks = starts.copy()
    earlier, moving = masks.copy(), np.arange(len(images))
    for step in range(steps):
        moving = moving[masks[moving].any(axis=(1, 2)) & ~masks[moving].all(axis=(1, 2))]  # It needs two sides.
        if not len(moving):
            break
        before = masks[moving]
        after = _move_boundary(before, gradient(images[moving], before))
        # Most masks end by flipping between two states, so the one due at the last step is known early.
        flipping = (after == earlier[moving]).all(axis=(1, 2)) & ((steps - step) % 2 == 1)
        earlier[moving], masks[moving] = before, after
        moving = moving[~(flipping | (after == before).all(axis=(1, 2)))]
    return np.stack([~mask if border_share(mask) > 0.5 else mask for mask in masks])


def gradient(images: Floats, masks: Bools) -> Floats:
    """Return the derivative of each image's objective with respect to each pixel of its mask."""
    inside = masks[:, None].astype(images.dtype)
    return _side_gradient(images, inside) - _side_gradient(images, 1 - inside)


def _unlike_border(image: Floats) -> Bools:
    """Return the largest central patch of the image whose colours are rare near its edge, which may be empty."""
    side = image.shape[-1]
    ring = centred_square(side, 1 / side) & ~centred_square(side, 2 / side)
    distances = cdist(image.reshape(len(image), -1).T, image[:, ring].T[::4])
    rarity = ndimage.gaussian_filter(np.partition(distances, 2)[:, 2].reshape(side, side), 1)
    prior = central_weights(side) ** 2
    patch = heaviest_piece(rarity * prior > 0.3 * np.quantile(rarity * prior, 0.99), rarity * prior**2)
    return ndimage.binary_fill_holes(patch)


def _agreement(image: Floats, first: Bools, second: Bools) -> float:
    """Return the masks' overlap, counting each pixel by how far its colour is from the rest of the image's."""
    either = first | second
    if either.all():
        return 0.0
    contrast = np.square(image - np.median(image[:, ~either], axis=1)[:, None, None]).sum(axis=0)
    # The constant keeps a featureless image from agreeing with itself.
    return float(contrast[first & second].sum() / (contrast[either].sum() + 1))


def _side_gradient(images: Floats, side: Floats) -> Floats:
    """Return how one side's terms change as each pixel joins that side, and so leaves the pixels that predict it."""
    known, area = 1 - side, _total(side)
    reach = _blur(known)
    predicted = _blur(images * known) / reach
    error = np.abs(predicted - images).mean(axis=1, keepdims=True)
    spread = np.square(images - _total(images * side) / area).sum(axis=1, keepdims=True)
    joining = (error - _total(error * side) / area) / area - SPREAD_WEIGHT * spread
    # The blur is symmetric, so it also carries derivatives back from the prediction to the known pixels.
    pull = np.sign(predicted - images) * (side / (reach * area * images.shape[1]))
    predicting = (images * _blur(pull)).sum(axis=1) - _blur((pull * predicted).sum(axis=1))
    return joining[:, 0] - predicting


def _move_boundary(masks: Bools, slope: Floats) -> Bools:
    """Send the pixels beside the boundary uphill, then keep those with at least four of their 3 × 3 block inside."""
    padded = np.pad(masks, ((0, 0), (1, 1), (1, 1)))
    neighbours = padded[:, :-2, 1:-1], padded[:, 2:, 1:-1], padded[:, 1:-1, :-2], padded[:, 1:-1, 2:]
    boundary = np.any([neighbour != masks for neighbour in neighbours], axis=0)
    padded[:, 1:-1, 1:-1] = np.where(boundary & (slope != 0), slope > 0, masks)
    counts = padded.view(np.uint8)
    counts = counts[:, :-2] + counts[:, 1:-1] + counts[:, 2:]
    return counts[:, :, :-2] + counts[:, :, 1:-1] + counts[:, :, 2:] >= 4


def _total(values: Floats) -> Floats:
    return values.sum(axis=(-2, -1), keepdims=True)


def _blur(values: Floats) -> Floats:
    matrix = _blur_matrix(values.shape[-1]).astype(values.dtype)
    return matrix @ values @ matrix + FAR_WEIGHT * _total(values)


@cache
def _blur_matrix(side: int) -> Floats:
    """Return the matrix that applies the Gaussian twice along one axis, with zeros beyond the edge."""
    distances = np.abs(np.arange(side) - np.arange(side)[:, None])
    weights = np.exp(-0.5 * (distances / SIGMA) ** 2) * (distances <= KERNEL_WIDTH // 2)
    once = weights / weights[side // 2].sum()
    return once @ once
