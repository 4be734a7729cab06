"""Plain edits of a drawn L, whose true mask is known and is far from any ellipse or box."""

import numpy as np
import pytest
from PIL import Image
from scipy import ndimage

from visaudit.edits import plain as edits
from visaudit.edits.regions import MaskRegion

WIDTH, HEIGHT = 192, 144


def letter(width, height):
    ys, xs = (np.mgrid[:height, :width] + 0.5) / np.array([height, width])[:, None, None]
    return (xs > 0.15) & (xs < 0.7) & (ys > 0.1) & (ys < 0.7) & ((xs < 0.3) | (ys > 0.55))


TRUTH, REGION = letter(WIDTH, HEIGHT), MaskRegion(letter(128, 128), "a drawing")
INSIDE, DISTANCE = ndimage.binary_erosion(TRUTH, iterations=4), ndimage.distance_transform_edt(~TRUTH)
NOISE = Image.fromarray(np.random.default_rng(0).integers(256, size=(HEIGHT, WIDTH, 3), dtype=np.uint8))


def changed(edited):
    return (np.asarray(edited) != np.asarray(NOISE)).any(axis=2)


@pytest.mark.parametrize(
    ("edit", "reach"), [(lambda *given: edits.recolour(*given, "blue"), 6), (edits.mask, 14)], ids=["recolour", "mask"]
)
def test_an_edit_of_the_object_changes_all_of_it_and_nothing_far_from_it(edit, reach):
    change = changed(edit(NOISE, REGION))
    assert change[TRUTH].mean() > 0.99 and not change[reach < DISTANCE].any()


@pytest.mark.parametrize(
    "edit", [edits.blur_background, lambda *given: edits.swap_background(*given, Image.new("RGB", (7, 300)))]
)
def test_an_edit_of_the_background_changes_all_of_it_and_leaves_the_object(edit):
    change = changed(edit(NOISE, REGION))
    assert change[DISTANCE > 3].mean() > 0.99 and not change[INSIDE].any()


def test_a_removed_object_leaves_neither_its_colour_nor_a_flat_silhouette():
    pixels = np.asarray(NOISE) * np.array([0, 1, 1], np.uint8)
    pixels[TRUTH] = (255, 0, 0)
    without = np.asarray(REGION.removed_from(Image.fromarray(pixels)))
    assert not without[..., 0].any()
    assert without[TRUTH, 1].std() == pytest.approx(pixels[~TRUTH, 1].std(), rel=0.15)


def test_the_opposite_patch_has_the_same_shape_and_cover_is_the_share_that_it_hides():
    opposite = REGION.opposite(NOISE.size)
    hidden = np.asarray(edits.mask(NOISE, opposite)).astype(int)
    hidden = (hidden == np.asarray(NOISE.resize((1, 1), Image.Resampling.BOX))).all(axis=2)
    assert hidden[TRUTH[::-1, ::-1]].all()
    assert edits.cover(NOISE, opposite, REGION) == pytest.approx(hidden[TRUTH].mean(), abs=0.05)
    assert edits.cover(NOISE, REGION, REGION) > 0.99


def test_scaling_keeps_the_size():
    assert {edits.scale(NOISE, factor).size for factor in (0, 0.5, 3)} == {NOISE.size}
