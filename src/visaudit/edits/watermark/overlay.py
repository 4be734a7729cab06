"""Draws the watermark of ImageNet-W (Li et al. 2023), and two controls for it."""

import io
from functools import cache
from importlib.resources import files

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from visaudit.arrays import Floats, Ints
from visaudit.edits.composite import Pixels, blend, weights
from visaudit.edits.rectangle import Rectangle
from visaudit.errors import InputError

WATERMARK = "捷径" * 3  # The Chinese for "shortcut".
LATIN_TEXT = "SHORTCUTS"  # In the same font, it is nearly as wide as the watermark.
FONT_FILE = "glyphs.otf"
_LEFT, _TOP, _OPACITY = 0.01, 0.4, 0.5
_FONT_SIZES, _WIDTH_IN_FONT_SIZES = {224: 36, 384: 62, 512: 82, 518: 84}, 6.22
_TILES_PER_CHARACTER = 4  # Along each side. A tile then holds a piece of a stroke or two, and no part of a character.
_IN_NO_FONT, _CHECKED_SIZE = "\uffff", 36


def require_glyphs(text: str) -> None:
    """Refuse a text that the font would draw with blanks or boxes, which would quietly test something else."""
    font = _font(_CHECKED_SIZE)
    missing = bytes(font.getmask(_IN_NO_FONT))
    if lacking := [character for character in dict.fromkeys(text) if bytes(font.getmask(character)) == missing]:
        codes = ", ".join(f"U+{ord(character):04X}" for character in lacking)
        raise InputError(f"the watermark's font, {FONT_FILE}, has no glyph for {codes}. Install visaudit again")


def text_ink(text: str, shape: tuple[int, int]) -> Floats:
    """Return how far a line of text covers each pixel of a model's input, from 0 to 1, as ImageNet-W places it."""
    require_glyphs(text)
    height, width = shape
    canvas = Image.new("L", (width, height))
    ImageDraw.Draw(canvas).text((int(_LEFT * width), int(_TOP * height)), text, 255, _font(_font_size(width)))
    return np.asarray(canvas, dtype=np.float32) / 255


def scrambled(ink: Floats, rng: np.random.Generator) -> Floats:
    """Return the same ink in the same band, cut into small square tiles that are shuffled and turned."""
    side = max(1, _font_size(ink.shape[1]) // _TILES_PER_CHARACTER)
    tops, lefts = (_tile_starts(np.flatnonzero(ink.any(axis=axis)), side, ink.shape[1 - axis]) for axis in (1, 0))
    places = [np.s_[top : top + side, left : left + side] for top in tops for left in lefts]
    shuffled = ink.copy()
    for place, source in zip(places, rng.permutation(len(places)), strict=True):
        shuffled[place] = np.rot90(ink[places[source]], int(rng.integers(4)))
    return shuffled


def overlaid(pixels: Pixels, ink: Floats, crop: Rectangle) -> Pixels:
    """Return a photo with the ink in translucent white, stretched over the part that the model's crop keeps."""
    cover = np.zeros(pixels.shape[:2], dtype=np.float32)
    cover[crop.slices] = _OPACITY * weights(ink, crop.shape)
    return blend(pixels, np.full_like(pixels, 255), cover)


def _tile_starts(inked: Ints, side: int, length: int) -> range:
    """Return where tiles start along one axis, so that they cover the inked positions and stay inside the image."""
    span = side * min((inked[-1] - inked[0]) // side + 1, length // side)
    first = min(inked[0], length - span)
    return range(first, first + span, side)


def _font_size(width: int) -> int:
    return _FONT_SIZES.get(width, int(width / _WIDTH_IN_FONT_SIZES))


@cache
def _font(size: int) -> ImageFont.FreeTypeFont:
    try:
        content = (files("visaudit.edits.watermark") / FONT_FILE).read_bytes()
        # The basic layout is in every build of Pillow, so the letters are spaced alike everywhere.
        return ImageFont.truetype(io.BytesIO(content), size, layout_engine=ImageFont.Layout.BASIC)
    except OSError as error:
        raise InputError(f"the watermark's font, {FONT_FILE}, is missing or damaged. Install visaudit again") from error
