"""Real degradations of an image's fine detail, and a signature by which to tell which one a set of images has had."""

import io
import zlib
from functools import cache
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageFilter
from scipy import fft

from visaudit.arrays import Floats, Ints
from visaudit.edits.colour import LUMA
from visaudit.edits.composite import Pixels

_CROP = 96
_SHARPENING_RADII = {"sharpening": 1.2, "local contrast": 6.0}
_BAND_EDGES = (0.02, 0.06, 0.11, 0.17, 0.24, 0.32, 0.41, 0.5, 0.71)  # In cycles per pixel.


class Degradation(NamedTuple):
    """One way to change an image's detail, with its strength. The default changes nothing."""

    family: str = "none"
    amount: float = 0.0
    quality: int | None = None

    def __call__(self, pixels: Pixels) -> Pixels:
        """Return the degraded image."""
        if self.family == "none":
            return pixels
        if self.family in ("noise", "grain", "specks"):
            return self._noisy(pixels)
        if self.family == "banding":
            return (pixels // self.amount * self.amount + self.amount // 2).clip(0, 255).astype(np.uint8)
        if self.family == "interlacing":
            moved = np.pad(pixels, [(0, 0), (int(self.amount), 0), (0, 0)], mode="edge")[:, : pixels.shape[1]]
            return np.where(np.arange(len(pixels))[:, None, None] % 2, moved, pixels)
        image = Image.fromarray(pixels)
        if self.family == "blur":
            return np.asarray(image.filter(ImageFilter.GaussianBlur(self.amount)))
        if self.family in _SHARPENING_RADII:
            return np.asarray(
                image.filter(ImageFilter.UnsharpMask(_SHARPENING_RADII[self.family], int(self.amount), 0))
            )
        if self.family == "denoising":
            return np.asarray(image.filter(ImageFilter.MedianFilter(int(self.amount))))
        method = Image.Resampling.NEAREST if self.family == "pixelation" else Image.Resampling.BICUBIC
        width, height = (max(1, round(side * self.amount)) for side in image.size)
        small = image.resize((width, height), Image.Resampling.BOX)
        if self.quality:
            small.save(buffer := io.BytesIO(), "JPEG", quality=self.quality)
            small = Image.open(buffer)
        return np.asarray(small.resize(image.size, method))

    def _noisy(self, pixels: Pixels) -> Pixels:
        # Seeded by the image, so that a repeated run finds its results in the cache.
        rng, grey = np.random.default_rng(zlib.crc32(pixels.tobytes())), (*pixels.shape[:2], 1)
        if self.family == "specks":
            return np.where(rng.random(grey) < self.amount, 255 * rng.integers(2, size=grey), pixels).astype(np.uint8)
        noise = rng.standard_normal(grey if self.family == "grain" else pixels.shape, np.float32)
        return np.rint(pixels + self.amount * noise).clip(0, 255).astype(np.uint8)

    def describe(self) -> str:
        """Say what is done, in a few words."""
        words = {
            "none": "no change",
            "noise": f"noise of {self.amount:g} grey levels",
            "grain": f"grey noise of {self.amount:g} levels",
            "specks": f"black and white specks on {self.amount:.1%} of the pixels",
            "banding": f"rounding to steps of {self.amount:g} grey levels",
            "interlacing": f"a shift of every second row by {self.amount:g} pixels",
            "local contrast": f"{self.amount:g}% more local contrast",
            "blur": f"a blur of {self.amount:g} pixels",
            "sharpening": f"sharpening by {self.amount:g}%",
            "denoising": f"a median filter of {self.amount:g} pixels",
            "pixelation": f"pixelation to {self.amount:.0%} of the resolution",
            "compression": f"JPEG compression at quality {self.quality}",
        }
        compressed = f" and JPEG quality {self.quality}" if self.quality else ""
        return words.get(self.family, f"{self.amount:.0%} of the resolution{compressed}")


# None has a direction, as motion blur has. That would erase stripes and trunks, which can be the object itself.
DEGRADATIONS = (
    *(Degradation("blur", radius) for radius in (0.5, 0.8, 1.2, 1.7, 2.4, 3.4)),
    *(Degradation("resolution", scale) for scale in (0.7, 0.5, 0.35, 0.25, 0.17)),
    *(Degradation("compressed resolution", scale, quality) for scale in (0.7, 0.5, 0.3) for quality in (15, 40)),
    *(Degradation("pixelation", scale) for scale in (0.5, 0.33, 0.25, 0.17)),
    *(Degradation("compression", 1.0, quality) for quality in (40, 20, 10, 5)),
    *(Degradation("noise", sigma) for sigma in (3, 6, 10, 15, 22, 32)),
    *(Degradation("grain", sigma) for sigma in (4, 8, 14, 24)),
    *(Degradation("specks", share) for share in (0.005, 0.02, 0.06)),
    *(Degradation("banding", step) for step in (16, 32, 64)),
    *(Degradation("sharpening", percent) for percent in (80, 140, 220, 400)),
    *(Degradation("local contrast", percent) for percent in (70, 160)),
    *(Degradation("denoising", size) for size in (3, 5)),
)
# These have a direction, so they are only for photos whose rows are seen to alternate, as in stills from video.
INTERLACINGS = tuple(Degradation("interlacing", shift) for shift in (1, 2, 3))


def central_crop(pixels: Pixels) -> Pixels:
    """Return a central square that is large enough for a signature, and starts on JPEG's grid of 8 pixels."""
    side = min(_CROP, *pixels.shape[:2])
    top, left = ((length - side) // 16 * 8 for length in pixels.shape[:2])
    return np.ascontiguousarray(pixels[top : top + side, left : left + side])


def signature(crop: Pixels) -> Floats:
    """Describe a square image's detail, as far as possible apart from its content.

    The values are the log power in each band of frequencies beside that of the lowest, the log size of the finest
    changes of colour, the share of neighbouring pixels that are equal, how far edges gather on a grid, and how far
    a few pixels stand out.
    """
    values = crop.astype(np.float32)
    luma = values @ LUMA
    window, bands = _bands(len(luma))
    power = np.abs(fft.rfft2((luma - luma.mean()) * window)).ravel() ** 2 / luma.size
    counts = np.bincount(bands, minlength=len(_BAND_EDGES) + 1)
    spectrum = np.log((np.bincount(bands, power, len(counts)) / counts.clip(1))[1:-1] + 0.02)
    steps = np.abs(np.diff(luma, axis=1))
    columns = np.log1p(steps).mean(axis=0)
    chroma = np.abs(np.diff(values[..., 0] - values[..., 2], 2, axis=1)).mean()
    others = [np.log(chroma + 0.1), (steps < 0.5).mean(), np.log(np.abs(np.diff(columns)).mean() + 0.01)]
    bends = np.abs(np.diff(luma, 2, axis=1)) + 0.1
    others.append(np.log(np.mean(bends**4) ** 0.25 / bends.mean()))
    return np.concatenate([spectrum[1:] - spectrum[0], others])


@cache
def _bands(side: int) -> tuple[Floats, Ints]:
    radius = np.hypot(fft.fftfreq(side)[:, None], fft.rfftfreq(side))
    return np.outer(np.hanning(side), np.hanning(side)).astype(np.float32), np.digitize(radius, _BAND_EDGES).ravel()
