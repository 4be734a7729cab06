"""Marks that took no part in developing the swap tests. Tuning the method on them would spoil them as a test."""

import numpy as np
from PIL import Image, ImageDraw, ImageEnhance, ImageFilter, ImageFont

from visaudit.studies.shortcuts.benchmark.marks import Mark


def _date_stamp(image: Image.Image, rng: np.random.Generator) -> Image.Image:
    """A camera prints it, so it keeps its place while its digits change."""
    image, side = image.copy(), image.width
    date = f"'{rng.integers(85, 100)} {rng.integers(1, 13)} {rng.integers(1, 29):02}"
    font = ImageFont.load_default(0.14 * side)
    ImageDraw.Draw(image).text((0.96 * side, 0.95 * side), date, (255, 130, 20), font, "rs", stroke_width=0.4)
    return image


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


def _sharpened(image: Image.Image, rng: np.random.Generator) -> Image.Image:
    return image.filter(ImageFilter.UnsharpMask(0.015 * image.width, int(rng.integers(200, 300)), 0))


def _interlaced(image: Image.Image, rng: np.random.Generator) -> Image.Image:
    """In a still from interlaced video, every second row comes from a moment later, and is a little darker."""
    pixels, shift = np.array(image), int(rng.integers(1, 3))
    pixels[1::2, shift:] = pixels[1::2, :-shift].copy()
    pixels[1::2] = 0.88 * pixels[1::2]
    return Image.fromarray(pixels)


# They are numbered, so that the parameters and the tables do not give them away.
HELD_OUT_MARKS = {
    "held_out_1": Mark(_faded, "colour"),
    "held_out_2": Mark(_date_stamp, "region", (0.36, 0.82, 0.97, 0.97)),
    "held_out_3": Mark(_sharpened, "detail"),
    "held_out_4": Mark(_finger, "region", (0.0, 0.0, 0.4, 0.4)),
    "held_out_5": Mark(_interlaced, "detail"),
}
