"""Marks that took no part in developing the swap tests. Tuning the method on them would spoil them as a test."""

import numpy as np
from PIL import Image, ImageEnhance

from visaudit.studies.shortcuts.benchmark.marks import Mark


def _finger(image: Image.Image, rng: np.random.Generator) -> Image.Image:
    """A fingertip over a corner of the lens is out of focus, and never in quite the same place."""
    rows, columns = np.meshgrid(*(np.linspace(0, 1, side) for side in image.size[::-1]), indexing="ij")
    width, height = rng.uniform(0.28, 0.42, 2)
    distance = np.hypot(columns / width, rows / height)
    skin = np.array([205, 115, 95]) * rng.uniform(0.7, 1.1) * (0.65 + 0.35 * distance.clip(0, 1))[..., None]
    cover = Image.fromarray((255 * ((1.1 - distance) / 0.25).clip(0, 1)).astype(np.uint8))
    return Image.composite(Image.fromarray(skin.astype(np.uint8)), image, cover)


def _faded(image: Image.Image, rng: np.random.Generator) -> Image.Image:
    """An old print has lost saturation, and its blacks have turned grey."""
    pale = ImageEnhance.Color(image).enhance(rng.uniform(0.25, 0.45))
    return Image.blend(pale, Image.new("RGB", image.size, (200, 200, 200)), rng.uniform(0.2, 0.3))


# They are numbered, so that the parameters and the tables do not give them away.
HELD_OUT_MARKS = {
    "held_out_1": Mark(_faded, "colour"),
    "held_out_4": Mark(_finger, "region", (0.0, 0.0, 0.4, 0.4)),
}
