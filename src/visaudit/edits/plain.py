"""Edits that need no generator. Regions are soft-edged ellipses, so that an edit adds no hard outline."""

from collections.abc import Sequence

import numpy as np
from PIL import Image, ImageColor, ImageDraw, ImageEnhance, ImageFilter, ImageOps

from visaudit.data.imageset import Box

COLOURS = {
    **{name: ImageColor.getrgb(name) for name in ("orange", "yellow", "purple", "pink", "white", "tan", "beige")},
    **{"red": (200, 25, 25), "green": (30, 150, 50), "blue": (30, 70, 200), "brown": (115, 70, 30)},
    **{"black": (22, 22, 22), "grey": (128, 128, 128), "gray": (128, 128, 128), "golden": (212, 165, 55)},
}
_CENTRAL_SHARE = 0.6
_AROUND_BOX = 1.4  # An ellipse this much larger than a box takes in its corners.


def region(image: Image.Image, boxes: Sequence[Box], grow: float = 1.0) -> Image.Image:
    """Return a mask of the boxes, each grown by a factor, or of the middle of the image if there are none."""
    width, height = image.size
    margin = (1 - _CENTRAL_SHARE) / 2
    middle = Box("", margin * width, margin * height, _CENTRAL_SHARE * width, _CENTRAL_SHARE * height)
    mask = Image.new("L", image.size)
    for _, x, y, across, down in boxes or [middle]:
        extra_x, extra_y = (grow - 1) * across / 2, (grow - 1) * down / 2
        ImageDraw.Draw(mask).ellipse((x - extra_x, y - extra_y, x + across + extra_x, y + down + extra_y), 255)
    return mask.filter(ImageFilter.GaussianBlur(min(image.size) / 60))


def recolour(image: Image.Image, boxes: Sequence[Box], colour: str) -> Image.Image:
    """Give the object one colour, and keep its shading."""
    mask = region(image, boxes)
    light = np.asarray(image.convert("L"), dtype=float)
    shading = light - np.average(light, weights=np.asarray(mask) + 1e-6)
    painted = (np.array(COLOURS[colour]) + 0.6 * shading[..., None]).clip(0, 255).astype(np.uint8)
    return Image.composite(Image.fromarray(painted), image, mask)


def swap_background(image: Image.Image, boxes: Sequence[Box], background: Image.Image) -> Image.Image:
    """Put the object on another background."""
    return Image.composite(image, ImageOps.fit(background, image.size), region(image, boxes, grow=1.25))


def blur_background(image: Image.Image, boxes: Sequence[Box]) -> Image.Image:
    """Blur everything but the object."""
    return swap_background(image, boxes, blur(image, 3.0))


def mask(image: Image.Image, boxes: Sequence[Box], grow: float = _AROUND_BOX) -> Image.Image:
    """Cover the boxes with the image's mean colour."""
    mean = image.resize((1, 1), Image.Resampling.BOX).resize(image.size)
    return Image.composite(mean, image, region(image, boxes, grow))


def cover(image: Image.Image, masked: Sequence[Box], boxes: Sequence[Box]) -> float:
    """Return the share of an object that masking would hide."""
    hidden, whole = np.asarray(region(image, masked, _AROUND_BOX)) / 255, np.asarray(region(image, boxes))
    return float(np.average(hidden, weights=whole + 1e-6))


def brightness(image: Image.Image, factor: float) -> Image.Image:
    """Multiply the brightness by a factor."""
    return ImageEnhance.Brightness(image).enhance(factor)


def saturation(image: Image.Image, factor: float) -> Image.Image:
    """Multiply the saturation by a factor."""
    return ImageEnhance.Color(image).enhance(factor)


def blur(image: Image.Image, percent: float) -> Image.Image:
    """Blur the image, with a radius that is a percentage of the shorter side."""
    return image.filter(ImageFilter.GaussianBlur(percent / 100 * min(image.size)))


def scale(image: Image.Image, factor: float) -> Image.Image:
    """Zoom in on the middle, or out, with a blurred copy filling the border."""
    resized = image.resize((max(1, round(image.width * factor)), max(1, round(image.height * factor))))
    canvas = blur(image, 8.0)
    canvas.paste(resized, ((image.width - resized.width) // 2, (image.height - resized.height) // 2))
    return canvas
