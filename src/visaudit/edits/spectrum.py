"""Measures and exchanges the frequencies of an image, to handle patterns that repeat across all of it."""

import numpy as np
from scipy import fft, ndimage

from visaudit.arrays import Bools, Floats
from visaudit.edits.colour import LUMA
from visaudit.edits.composite import Pixels

_TILES = 3  # Along each side.
_POWER_FLOOR = 0.05  # About that of rounding to whole grey levels.


def frequency_radii(tile: int) -> Floats:
    """Return how many cycles each frequency of a square tile makes across it, in the order of an FFT."""
    cycles = fft.fftfreq(tile, 1 / tile)
    return np.hypot(cycles[:, None], cycles)


def spectral_peaks(pixels: Pixels, tile: int) -> Floats:
    """Return the log power of each frequency, less that of the others of its wavelength.

    That leaves out blur and noise, which have no direction. The power is the lower quartile over tiles spread
    across the image, which leaves out a border or a horizon.
    """
    luma = pixels.astype(np.float32) @ LUMA
    tops, lefts = (np.linspace(0, length - tile, _TILES).astype(int) for length in luma.shape)
    tiles = np.stack([luma[top : top + tile, left : left + tile] for top in tops for left in lefts])
    tiles = (tiles - tiles.mean(axis=(1, 2), keepdims=True)) * np.outer(np.hanning(tile), np.hanning(tile))
    power = np.log(np.quantile(np.abs(fft.fft2(tiles)) ** 2, 0.25, axis=0) / tile**2 + _POWER_FLOOR)
    # The corners of the spectrum hold too few frequencies for rings of their own.
    rings = np.rint(frequency_radii(tile)).astype(int).clip(max=tile // 2)
    return power - np.asarray(ndimage.median(power, rings, np.arange(tile // 2 + 1)))[rings]


def band(pixels: Pixels, frequencies: Bools) -> Floats:
    """Return the part of an image that lies at some of a tile's frequencies."""
    shape = pixels.shape[:2]
    places = np.meshgrid(*(len(frequencies) * axis for axis in (fft.fftfreq(shape[0]), fft.rfftfreq(shape[1]))))
    gain = ndimage.map_coordinates(frequencies.astype(np.float32), places, order=1, mode="grid-wrap").T
    return fft.irfft2(gain[..., None] * fft.rfft2(pixels.astype(np.float32), axes=(0, 1)), shape, axes=(0, 1))


def with_band(pixels: Pixels, frequencies: Bools, donor: Pixels | None) -> Pixels:
    """Return the image with those frequencies taken from a donor or, with no donor, removed.

    A donor of another shape is cut or mirrored to fit, since stretching it would change its frequencies.
    """
    result = pixels - band(pixels, frequencies)
    if donor is not None:
        cut = donor[: pixels.shape[0], : pixels.shape[1]]
        missing = [(0, wanted - length) for wanted, length in zip(pixels.shape, cut.shape, strict=True)]
        result += band(np.pad(cut, missing, mode="reflect"), frequencies)
    return np.rint(result).clip(0, 255).astype(np.uint8)
