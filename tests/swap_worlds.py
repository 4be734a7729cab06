"""Small photos with a round object, one planted mark, and models whose use of each is known exactly."""

import numpy as np
from scipy import ndimage
from scipy.special import expit

from visaudit.data.imageset import Sample
from visaudit.edits.masks import MASK_SIDE, ObjectMasks
from visaudit.studies.shortcuts.inputs import ClassPhotos, ShortcutInputs, edited_sample

SIDE = 48
_ROWS, _COLUMNS = np.indices((SIDE, SIDE))
DISC = np.hypot(_ROWS - 23.5, _COLUMNS - 23.5) < 8
PATCH = (_ROWS >= 2) & (_ROWS < 10) & (_COLUMNS >= 38) & (_COLUMNS < 46)
FRAME = np.maximum(np.abs(_ROWS - 23.5), np.abs(_COLUMNS - 23.5)) > 19
_INNER, _OUTER = ndimage.binary_erosion(DISC, iterations=2), ~ndimage.binary_dilation(DISC, iterations=4)


def photo(label, mark, rng):
    """The object's stripes run along the rows in class 0, and down the columns in any other."""
    pixels = 120 + 60 * ndimage.gaussian_filter(rng.standard_normal((SIDE, SIDE, 3)), (2, 2, 0))
    if mark == "background":  # Waves, which change neither the colours nor the fine detail much.
        pixels += 25 * np.sin(_COLUMNS / 1.8 + rng.uniform(0, 7))[..., None]
    elif mark == "other background":
        pixels += 25 * np.sin(_ROWS / 1.8 + rng.uniform(0, 7))[..., None]
    pixels[DISC] = (120 + 50 * np.sin((_COLUMNS if label else _ROWS) + rng.uniform(0, 7)))[DISC, None]
    if mark == "region":
        pixels[PATCH] = (250, 20, 250)
    elif mark == "frame":
        pixels[FRAME] = 255
    elif mark == "lines":
        pixels += 20 * np.sin(np.pi * _COLUMNS / 2 + rng.uniform(0, 7))[..., None]
    elif mark == "colour":
        pixels *= (1.25, 1, 0.75)
    elif mark == "detail":
        pixels += rng.normal(0, 14, pixels.shape)
    return pixels.clip(0, 255).astype(np.uint8)


def _slopes(pixels, where):
    down, across = np.gradient(pixels.mean(axis=2))
    return down[where], across[where]


def object_logit(pixels):
    down, across = _slopes(pixels, _INNER)
    return 0.15 * (np.abs(across).mean() - np.abs(down).mean())


MARK_LOGITS = {
    "background": lambda pixels: 0.6 * np.diff(np.abs(_slopes(pixels, _OUTER)).mean(axis=1))[0],
    "region": lambda pixels: 0.06 * (70 - pixels[PATCH][:, 1].mean()),
    "colour": lambda pixels: 0.1 * ((pixels[..., 0] - pixels[..., 2]).mean() - 30),
    "detail": lambda pixels: 0.5 * (np.median(np.abs(np.diff(pixels[..., 0], axis=1))) - 8),
}


def scorer(logit):
    """A model of two classes, from the logit of the second."""

    def score(images):
        second = expit([logit(image.astype(float)) for image in images])
        return np.column_stack([1 - second, second])

    return score


def world(mark, model, *, count=24, seed=0, marked=(False, True), objects=True, shuffled=False):
    rng, plain = np.random.default_rng(seed), "other background" if mark == "background" else None
    images = [photo(label, mark if has else plain, rng) for label, has in enumerate(marked) for _ in range(count)]
    order = rng.permutation(len(images)) if shuffled else range(len(images))
    samples = [Sample(f"{row}.ppm", edited_sample(images[row]).source) for row in order]
    classes = [ClassPhotos("abc"[n], n, samples[n * count : (n + 1) * count]) for n in range(len(marked))]
    mask = ndimage.zoom(DISC, MASK_SIDE / SIDE, order=0) if objects else None

    def find_masks(found):
        return ObjectMasks([mask] * len(found), {} if objects else {"none": len(found)}, "the true masks", [])

    return ShortcutInputs(classes, [(n, n + 1) for n in range(len(marked) - 1)], model, SIDE, find_masks)
