"""Gives an image the typical colours of another set of images."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from visaudit.arrays import Floats
from visaudit.edits.composite import Pixels

LUMA = np.array([0.299, 0.587, 0.114], dtype=np.float32)
_QUANTILES = (0.005, 0.05, 0.25, 0.5, 0.75, 0.95, 0.995)
_LARGEST_SATURATION_CHANGE = 3.0


@dataclass(frozen=True)
class Palette:
    """The typical colours of some images: each channel's quantiles, and how far colours vary within an image.

    One image's colours are mostly its content. The median over many keeps what they share, such as a camera's cast.
    """

    quantiles: Floats  # Quantiles × channels.
    saturation: float

    @classmethod
    def of(cls, images: Sequence[Pixels]) -> Self:
        """Return the palette of some images."""
        samples = [_sampled(image) for image in images]
        quantiles = np.median([np.quantile(sample, _QUANTILES, axis=0) for sample in samples], axis=0)
        return cls(quantiles, float(np.median([colour_spread(sample) for sample in samples])))


@dataclass(frozen=True)
class ColourTransfer:
    """A tone curve for each channel, and then a change of saturation."""

    curves: Floats  # 256 levels × channels.
    saturation: float = 1.0

    @classmethod
    def between(cls, images: Sequence[Pixels], target: Palette) -> Self:
        """Return the transfer that gives these images the target's palette."""
        source, levels = Palette.of(images), np.arange(256)
        curves = [
            # Beyond the outermost quantiles, a curve goes on at a slope of one.
            levels + np.interp(levels, before + 1e-3 * np.arange(len(before)), after - before)
            for before, after in zip(source.quantiles.T, target.quantiles.T, strict=True)
        ]
        toned = cls(np.stack(curves, axis=1).astype(np.float32))
        spread = Palette.of([toned(image) for image in images]).saturation
        return cls(toned.curves, min(target.saturation / max(spread, 1e-3), _LARGEST_SATURATION_CHANGE))

    def __call__(self, pixels: Pixels) -> Pixels:
        """Return the image in its new colours."""
        toned = self.curves[pixels, np.arange(3)]
        chroma = toned - (toned @ LUMA)[..., None]
        change = (self.saturation - 1) * (chroma - chroma.mean(axis=(0, 1)))
        return np.rint(toned + change).clip(0, 255).astype(np.uint8)


def colour_spread(samples: Floats) -> float:
    """Return how far the colours of some pixels lie from their mean colour, whatever their brightness."""
    chroma = samples - (samples @ LUMA)[:, None]
    return float(np.sqrt(chroma.var(axis=0).sum()))


def _sampled(pixels: Pixels) -> Floats:
    step = max(1, min(pixels.shape[:2]) // 48)
    return pixels[::step, ::step].reshape(-1, 3).astype(np.float32)
