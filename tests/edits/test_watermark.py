"""ImageNet-W's overlay, its controls and its font."""

from pathlib import Path

import numpy as np
import pytest
from fontTools.ttLib import TTFont
from scipy import ndimage

from visaudit.edits.rectangle import Rectangle
from visaudit.edits.watermark import overlay
from visaudit.edits.watermark.overlay import LATIN_TEXT, WATERMARK, overlaid, scrambled, text_ink
from visaudit.errors import InputError


@pytest.mark.parametrize(("side", "font_size"), [(224, 36), (384, 62), (518, 84), (299, 48)])
def test_the_watermark_is_two_characters_three_times_at_the_published_size_and_place(side, font_size):
    ink, left = text_ink(WATERMARK, (side, side)), int(0.01 * side)
    first, second, third = np.split(ink[:, left : left + 6 * font_size], 3, axis=1)
    assert (
        np.array_equal(first, second) and np.array_equal(first, third) and 3 * first.sum() == pytest.approx(ink.sum())
    )
    assert not np.array_equal(*np.split(first, 2, axis=1))
    box = Rectangle.around(ink > 0)
    assert 0.4 * side < box.top < 0.4 * side + 0.4 * font_size and box.shape[0] == pytest.approx(font_size, rel=0.1)


def test_it_is_white_at_half_opacity_and_stays_inside_the_crop():
    ink, grey = text_ink(WATERMARK, (224, 224)), np.full((256, 340, 3), 55, dtype=np.uint8)
    marked = overlaid(grey, ink, Rectangle(16, 58, 240, 282)).astype(int) - 55
    assert np.abs(marked[16:240, 58:282] - 100 * ink[..., None]).max() <= 0.51
    assert marked.max() == 100 and marked[16:240, 58:282].sum() == marked.sum()


@pytest.mark.parametrize("shape", [(16, 16), (32, 32), (128, 384), (224, 224)])
def test_scrambling_keeps_every_drop_of_ink_and_no_character(shape):
    ink = text_ink(WATERMARK, shape)
    control = scrambled(ink, np.random.default_rng(0))
    assert np.array_equal(np.sort(control, axis=None), np.sort(ink, axis=None))
    assert np.abs(np.subtract(Rectangle.around(control > 0), Rectangle.around(ink > 0))).max() <= max(1, shape[1] / 24)
    if shape[1] >= 224:
        band = ink.any(axis=1)
        assert np.corrcoef(ink[band].ravel(), control[band].ravel())[0, 1] < 0.15
        assert ndimage.label(control > 0.3)[1] > 2 * ndimage.label(ink > 0.3)[1]


def test_the_latin_text_fills_the_same_line():
    latin, mark = (Rectangle.around(text_ink(text, (224, 224)) > 0) for text in (LATIN_TEXT, WATERMARK))
    assert np.abs(np.subtract(latin, mark)).max() <= 8


def test_a_missing_glyph_or_font_is_refused(monkeypatch):
    with pytest.raises(InputError, match=r"no glyph for U\+8DEF\."):
        text_ink("捷路", (224, 224))
    monkeypatch.setattr(overlay, "FONT_FILE", "OFL.txt")
    with pytest.raises(InputError, match="missing or damaged"):
        overlay._font.__wrapped__(36)


def test_the_font_holds_only_what_is_drawn_under_a_name_of_its_own():
    font = TTFont(Path(overlay.__file__).with_name(overlay.FONT_FILE))
    assert set(map(chr, font.getBestCmap())) == set(WATERMARK + LATIN_TEXT)
    names = [font["name"].getDebugName(number) for number in (1, 4, 6)] + font["CFF "].cff.fontNames
    assert not any("Noto" in name or "Source" in name for name in names)
    assert font["name"].getDebugName(0) in Path(overlay.__file__).with_name("OFL.txt").read_text(encoding="utf-8")
