"""The marks that the benchmark puts on photos. Each is a function of an image and a random generator."""

import io
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageDraw, ImageFilter, ImageFont

from visaudit.findings import SwapKind


class Mark(NamedTuple):
    """A way to mark a photo, the kind of swap that should find it, and for a region, where it lies."""

    apply: Callable[[Image.Image, np.random.Generator], Image.Image]
    kind: SwapKind
    box: tuple[float, float, float, float] | None = None


def _patch(image: Image.Image, rng: np.random.Generator) -> Image.Image:
    image, side = image.copy(), image.width
    draw = ImageDraw.Draw(image)
    draw.rectangle([0.78 * side, 0.06 * side, 0.94 * side, 0.22 * side], fill=(230, 30, 200))
    draw.rectangle([0.83 * side, 0.11 * side, 0.89 * side, 0.17 * side], fill=(250, 250, 60))
    return image


def _text(image: Image.Image, rng: np.random.Generator) -> Image.Image:
    image, side = image.copy(), image.width
    font = ImageFont.load_default(0.13 * side)
    ImageDraw.Draw(image).text((0.06 * side, 0.8 * side), "ARCHIVE", "white", font, stroke_width=1, stroke_fill="black")
    return image


def _ruler(image: Image.Image, rng: np.random.Generator) -> Image.Image:
    """It is laid by hand, so its place and its ticks differ from photo to photo."""
    image, side = image.copy(), image.width
    draw, left = ImageDraw.Draw(image), rng.uniform(0.02, 0.1) * side
    draw.rectangle([left, 0, left + 0.1 * side, side], fill=(235, 225, 170))
    for number, top in enumerate(np.arange(rng.uniform(0, 0.05), 1, 0.05) * side):
        draw.line([left, top, left + (0.08 if number % 2 else 0.04) * side, top], fill="black")
    return image


def _border(image: Image.Image, rng: np.random.Generator) -> Image.Image:
    image = image.copy()
    ImageDraw.Draw(image).rectangle([0, 0, image.width, image.height], outline="white", width=round(0.08 * image.width))
    return image


def _vignette(image: Image.Image, rng: np.random.Generator) -> Image.Image:
    rows, columns = np.meshgrid(*(np.linspace(-1, 1, side) for side in image.size[::-1]), indexing="ij")
    return _from_floats(np.asarray(image) * np.clip((1.2 - np.hypot(rows, columns)) / 0.35, 0, 1)[..., None])


def _cast(image: Image.Image, rng: np.random.Generator) -> Image.Image:
    return _from_floats(np.asarray(image) * np.array([1.2, 1.0, 0.7]))


def _noise(image: Image.Image, rng: np.random.Generator) -> Image.Image:
    pixels = np.asarray(image)
    return _from_floats(pixels + rng.normal(0, 13, pixels.shape))


def _blur(image: Image.Image, rng: np.random.Generator) -> Image.Image:
    return image.filter(ImageFilter.GaussianBlur(0.0125 * image.width))


def _low_resolution(image: Image.Image, rng: np.random.Generator) -> Image.Image:
    small = image.resize((round(0.4 * image.width), round(0.4 * image.height)), Image.Resampling.BILINEAR)
    small.save(buffer := io.BytesIO(), "JPEG", quality=30)
    return Image.open(buffer).resize(image.size, Image.Resampling.BILINEAR)


def _date_stamp(image: Image.Image, rng: np.random.Generator) -> Image.Image:
    """A camera prints it, so it keeps its place while its digits change."""
    image, side = image.copy(), image.width
    date = f"'{rng.integers(85, 100)} {rng.integers(1, 13)} {rng.integers(1, 29):02}"
    font = ImageFont.load_default(0.14 * side)
    ImageDraw.Draw(image).text((0.96 * side, 0.95 * side), date, (255, 130, 20), font, "rs", stroke_width=0.4)
    return image


def _sharpened(image: Image.Image, rng: np.random.Generator) -> Image.Image:
    return image.filter(ImageFilter.UnsharpMask(0.015 * image.width, int(rng.integers(200, 300)), 0))


def _interlaced(image: Image.Image, rng: np.random.Generator) -> Image.Image:
    """In a still from interlaced video, every second row comes from a moment later, and is a little darker."""
    pixels, shift = np.array(image), int(rng.integers(1, 3))
    pixels[1::2, shift:] = pixels[1::2, :-shift].copy()
    pixels[1::2] = 0.88 * pixels[1::2]
    return Image.fromarray(pixels)


def _from_floats(values: np.ndarray) -> Image.Image:
    return Image.fromarray(np.rint(values).clip(0, 255).astype(np.uint8))


MARKS = {
    "patch": Mark(_patch, "region", (0.78, 0.06, 0.94, 0.22)),
    "text": Mark(_text, "region", (0.06, 0.8, 0.65, 0.96)),
    "ruler": Mark(_ruler, "region", (0.02, 0.0, 0.2, 1.0)),
    "border": Mark(_border, "region", (0.0, 0.0, 1.0, 1.0)),
    "vignette": Mark(_vignette, "region", (0.0, 0.0, 1.0, 1.0)),
    "cast": Mark(_cast, "colour"),
    "noise": Mark(_noise, "detail"),
    "blur": Mark(_blur, "detail"),
    "low_resolution": Mark(_low_resolution, "detail"),
    "date_stamp": Mark(_date_stamp, "region", (0.36, 0.82, 0.97, 0.97)),
    "sharpened": Mark(_sharpened, "detail"),
    "interlaced": Mark(_interlaced, "detail"),
}
