"""Aligns one thumbnail with another, and measures whether their fine detail then agrees.

Look-alikes share an outline, but only frames of one scene share the detail inside it. A search over zooms and shifts
finds a rough alignment, and Gauss–Newton steps on an affine map refine it (Lucas and Kanade 1981).
"""

from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.ndimage import gaussian_filter1d

from visaudit.arrays import Bools, Floats, Ints, unit_rows

SIDE = 16
_ZOOMS = np.array([0.78, 0.88, 1.0, 1.13, 1.28])
_PATCH, _REACH = 10, 4  # The search moves a central patch of this side by up to so many pixels.
_STEPS = 5
_OPPONENTS = np.array([[1 / 3, 1 / 3, 1 / 3], [1, -1, 0], [0.5, 0.5, -1]], np.float32)  # Grey, red–green, yellow–blue.
# In grey levels. Anything fainter is rounding or compression, which harms colour most, and is not amplified.
_FAINTEST_SHAPE, _FAINTEST_DETAIL = 0.5, np.array([0.25, 2.0, 2.0], np.float32)
_BLANK = 2.0  # In pixels of detail. It keeps two blank photos from agreeing on one faint mark.
_MOST_STRETCH, _LEAST_OVERLAP = 1.5, 0.4
_AXIS = (np.arange(SIDE) - (SIDE - 1) / 2).astype(np.float32)
_POINTS = np.stack([*np.meshgrid(_AXIS, _AXIS, indexing="ij"), np.ones((SIDE, SIDE), np.float32)]).reshape(3, -1)


class RoughAlignment(NamedTuple):
    """For each pair, how well the best alignment fits, whether it mirrors the second photo, and its affine map.

    A map is a 2 × 3 matrix that takes a pixel of the second photo to its place in the first, both from the centre.
    """

    correlation: Floats
    mirrored: Bools
    maps: Floats


class Aligner:
    """Aligns pairs among some thumbnails, which are photos × `SIDE` × `SIDE` × RGB with values up to 255."""

    def __init__(self, thumbnails: Floats) -> None:
        self._channels = np.einsum("ck,pyxk->pcyx", _OPPONENTS, thumbnails.astype(np.float32), order="C")
        grey = self._channels[:, 0]
        self.contrast: Floats = (_blur(grey, 0.5) - _blur(grey, 0.9)).std(axis=(1, 2))  # Of the detail, in grey levels.
        # This drops the slow changes that lighting makes, and evens out the contrast so that no single edge decides.
        band = _blur(grey, 0.6) - _blur(grey, 2.0)
        self._shapes = band / np.sqrt(_blur(np.square(band), 2.0) + _FAINTEST_SHAPE**2)
        centre = slice((SIDE - _PATCH) // 2, (SIDE + _PATCH) // 2)
        patches = self._shapes[:, centre, centre]
        self._patches = unit_rows(np.stack([patches, patches[..., ::-1]], axis=1).reshape(len(grey), 2, -1))

    def search(self, firsts: Ints, seconds: Ints) -> RoughAlignment:
        """Try every zoom, shift and mirror image, for each photo in `firsts` and each in its row of `seconds`."""
        shifts = 2 * _REACH + 1
        axis = np.arange(_PATCH + 2 * _REACH) - (_PATCH + 2 * _REACH - 1) / 2
        resample = np.stack([_interpolation(zoom * axis) for zoom in _ZOOMS])
        zoomed = resample @ self._shapes[firsts, None] @ resample.transpose(0, 2, 1)
        windows = sliding_window_view(zoomed, (_PATCH, _PATCH), axis=(2, 3)).reshape(len(firsts), -1, _PATCH**2)
        windows /= np.sqrt(np.einsum("pwi,pwi->pw", windows, windows))[..., None] + 1e-6
        patches = self._patches[seconds].reshape(len(firsts), -1, _PATCH**2)
        fits = (patches @ windows.transpose(0, 2, 1)).reshape(*seconds.shape, -1)
        best = fits.argmax(axis=-1)
        mirrored, zoom, down, across = np.unravel_index(best, (2, len(_ZOOMS), shifts, shifts))
        maps = np.zeros((*seconds.shape, 2, 3), np.float32)
        maps[..., 0, 0] = maps[..., 1, 1] = _ZOOMS[zoom]
        maps[..., 0, 2], maps[..., 1, 2] = _ZOOMS[zoom] * (down - _REACH), _ZOOMS[zoom] * (across - _REACH)
        return RoughAlignment(np.take_along_axis(fits, best[..., None], -1)[..., 0], mirrored == 1, maps)

    def agreement(self, firsts: Ints, seconds: Ints, mirrored: Bools, maps: Floats) -> Floats:
        """Refine each pair's rough map, and return the correlation of the two photos' detail where they overlap.

        A pair that overlaps little, or only when it is distorted, gets zero.
        """
        if not len(firsts):
            return np.zeros(0)
        shapes, channels = self._shapes[seconds], self._channels[seconds]
        shapes[mirrored], channels[mirrored] = shapes[mirrored, ..., ::-1], channels[mirrored, ..., ::-1]
        maps = _refined(self._shapes[firsts], shapes, maps)
        warped, inside = _warp(self._channels[firsts], maps)
        first, second = _detail(np.stack([warped.reshape(channels.shape), channels]), inside)
        stretch = np.linalg.svd(maps[..., :2], compute_uv=False)
        plausible = (stretch[:, 0] <= _MOST_STRETCH) & (stretch[:, 1] >= 1 / _MOST_STRETCH)
        return np.where(plausible & (inside.mean(axis=1) >= _LEAST_OVERLAP), (first * second).sum(axis=1), 0)

    def agreement_in_place(self, firsts: Ints, seconds: Ints) -> Floats:
        """Return the correlation of each pair's detail without moving either photo."""
        everywhere = np.ones((len(firsts), SIDE**2), bool)
        first, second = _detail(self._channels[np.stack([firsts, seconds])], everywhere)
        return (first * second).sum(axis=1)


def _refined(moving: Floats, fixed: Floats, maps: Floats) -> Floats:
    """Improve the maps by regressing each warped photo on the fixed one, and on how small motions would change that."""
    slopes = np.stack([np.gradient(fixed, axis=axis) for axis in (1, 2)], axis=1).reshape(len(fixed), 2, 1, -1)
    basis = np.concatenate([(slopes * _POINTS).reshape(len(fixed), 6, -1), fixed.reshape(len(fixed), 1, -1)], axis=1)
    for _ in range(_STEPS):
        warped, inside = _warp(moving[:, None], maps)
        weighted = basis * inside[:, None]
        normal = weighted @ basis.transpose(0, 2, 1) + 1e-2 * np.eye(7, dtype=np.float32)
        fit = np.linalg.solve(normal, weighted @ warped.transpose(0, 2, 1))[..., 0]
        # The last weight is the change of contrast, which scales the others.
        step = np.clip(fit[:, :6] / np.maximum(fit[:, 6:], 0.05), -1.5, 1.5).reshape(-1, 2, 3)
        maps = maps - maps[..., :2] @ step
    return maps


def _detail(channels: Floats, inside: Bools) -> Floats:
    """Return each photo's detail within the overlap as a vector, in which faint parts count as much as strong ones."""
    overlap = inside.reshape(-1, 1, SIDE, SIDE).astype(np.float32)

    def local_mean(values: Floats, sigma: float) -> Floats:
        return _blur(values * overlap, sigma) / (_blur(overlap, sigma) + 1e-9)

    detail = local_mean(channels, 0.5) - local_mean(channels, 0.9)
    even = overlap * detail / np.sqrt(local_mean(np.square(detail), 1.0) + _FAINTEST_DETAIL[:, None, None] ** 2)
    vectors = even.reshape(*even.shape[:-3], -1)
    return vectors / np.sqrt(np.square(vectors).sum(axis=-1, keepdims=True) + _BLANK)


@cache
def _gaussian(sigma: float) -> Floats:
    return gaussian_filter1d(np.eye(SIDE, dtype=np.float32), sigma, axis=0, mode="nearest")


def _blur(pixels: Floats, sigma: float) -> Floats:
    weights = _gaussian(sigma)
    return weights @ (pixels.reshape(-1, SIDE) @ weights.T).reshape(pixels.shape)


def _interpolation(places: Floats) -> Floats:
    """Return the matrix that reads a row of pixels at these distances from its centre, and zeros beyond its ends."""
    return np.maximum(0, 1 - np.abs(places[:, None] - _AXIS)).astype(np.float32)


def _warp(channels: Floats, maps: Floats) -> tuple[Floats, Bools]:
    """Read photos × channels × rows × columns at the places that the maps give, and say which lie within the photo."""
    places = maps @ _POINTS
    inside = (np.abs(places) <= _AXIS[-1] + 0.25).all(axis=1)
    places = np.clip(places + _AXIS[-1], 0, SIDE - 1.001)
    whole = np.floor(places)
    down, across = np.split(places - whole, 2, axis=1)
    planes = np.arange(0, channels.size, SIDE**2).reshape(len(channels), -1, 1)
    corner, pixels = planes + (whole[:, :1] * SIDE + whole[:, 1:]).astype(np.intp), channels.ravel()
    upper, lower = (pixels[row] * (1 - across) + pixels[row + 1] * across for row in (corner, corner + SIDE))
    return upper + down * (lower - upper), inside
