"""Marks that took no part in developing the swap tests. Tuning the method on them would spoil them as a test."""

import itertools

import numpy as np
from PIL import Image, ImageDraw, ImageEnhance, ImageFont

from visaudit.studies.shortcuts.benchmark.marks import Mark

_OVERSAMPLING = 4  # Drawing larger and then shrinking gives smooth edges on small photos.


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


def _status_bar(image: Image.Image, rng: np.random.Generator) -> Image.Image:
    """A camera trap writes the time, the temperature and its own number on a black bar along the top."""
    width, height = image.width, round(0.11 * image.height)
    bar = Image.new("RGB", (_OVERSAMPLING * width, _OVERSAMPLING * height))
    draw, font = ImageDraw.Draw(bar), ImageFont.load_default(min(0.8 * bar.height, 0.09 * bar.width))
    time = f"{rng.integers(24):02}:{rng.integers(60):02}"
    fields = (time, f"{rng.integers(-5, 35)}C", f"CAM{rng.integers(1, 40):02}")
    for text, place, anchor in zip(fields, (0.02, 0.46, 0.98), ("lm", "mm", "rm"), strict=True):
        draw.text((place * bar.width, bar.height / 2), text, "white", font, anchor, stroke_width=0.5)
    image = image.copy()
    image.paste(bar.reduce(_OVERSAMPLING))
    return image


def _ink(image: Image.Image, rng: np.random.Generator) -> Image.Image:
    """A surgeon dots an arc of violet ink beside a lesion. The dots are uneven, and the surface shows through them."""
    stain = Image.new("L", (_OVERSAMPLING * image.width, _OVERSAMPLING * image.height))
    draw, reach = ImageDraw.Draw(stain), rng.uniform(0.34, 0.41)
    for angle in np.linspace(-0.75, 0.75, rng.integers(4, 6)) + rng.uniform(-0.1, 0.1):
        centre = 0.5 + reach * np.array([np.cos(angle), np.sin(angle)]) + rng.uniform(-0.015, 0.015, 2)
        radii, opacity = rng.uniform(0.045, 0.07, 2), int(rng.integers(210, 250))
        for smear in rng.uniform(-0.015, 0.015, (3, 2)):
            corners = (centre + smear + np.array([-radii, radii])) * stain.size
            draw.ellipse(corners.ravel().tolist(), opacity)
    violet = tuple(int(value) for value in rng.integers((85, 15, 140), (125, 45, 195)))
    return Image.composite(Image.new("RGB", image.size, violet), image, stain.reduce(_OVERSAMPLING))


def _infrared(image: Image.Image, rng: np.random.Generator) -> Image.Image:
    """A satellite's false-colour product shows near infrared as red, red as green and green as blue.

    A photo has no infrared band, so that is estimated from its brightness and from how green it is: plants turn red.
    """
    red, green, blue = np.asarray(image, dtype=float).transpose(2, 0, 1)
    greenness = (green - (red + blue) / 2).clip(0)
    infrared = rng.uniform(1.05, 1.25) * (red + green) / 2 + rng.uniform(2, 3) * greenness
    return Image.fromarray(np.rint(np.dstack([infrared, red, green])).clip(0, 255).astype(np.uint8))


def _dithered(image: Image.Image, rng: np.random.Generator) -> Image.Image:
    """A photo that was saved as a GIF has a small fixed palette, and error diffusion imitates the other colours."""
    levels = (np.linspace(0, 255, count).round().astype(int).tolist() for count in rng.integers(5, 7, 3))
    palette = Image.new("P", (1, 1))
    palette.putpalette([value for colour in itertools.product(*levels) for value in colour])
    return image.quantize(palette=palette, dither=Image.Dither.FLOYDSTEINBERG).convert("RGB")


def _shaken(image: Image.Image, rng: np.random.Generator) -> Image.Image:
    """The camera moves during the exposure, which smears the photo along a line whose direction differs each time."""
    length, angle = rng.uniform(0.05, 0.09) * image.width, rng.uniform(0, np.pi)
    margin = int(length) + 1
    padded = Image.fromarray(np.pad(np.asarray(image), ((margin, margin), (margin, margin), (0, 0)), "reflect"))
    offsets = margin + np.outer(np.linspace(-length / 2, length / 2, 2 * margin + 1), [np.cos(angle), np.sin(angle)])
    moments = [
        np.asarray(padded.transform(image.size, Image.Transform.AFFINE, (1, 0, x, 0, 1, y), Image.Resampling.BILINEAR))
        for x, y in offsets
    ]
    return Image.fromarray(np.rint(np.mean(moments, axis=0)).astype(np.uint8))


# They are numbered, so that the parameters and the tables do not give them away.
HELD_OUT_MARKS = {
    "held_out_1": Mark(_faded, "colour"),
    "held_out_2": Mark(_dithered, "detail"),
    "held_out_3": Mark(_ink, "region", (0.65, 0.12, 1.0, 0.88)),
    "held_out_4": Mark(_finger, "region", (0.0, 0.0, 0.4, 0.4)),
    "held_out_5": Mark(_infrared, "colour"),
    "held_out_6": Mark(_shaken, "detail"),
    "held_out_7": Mark(_status_bar, "region", (0.0, 0.0, 1.0, 0.12)),
}
