"""ImageNet-9's edits, on a photo whose every pixel says where it came from."""

import numpy as np

from visaudit.edits.backgrounds import MaskedPhoto, can_be_tiled

ROWS, COLUMNS = np.indices((128, 128))
MASK = np.hypot(ROWS - 50, COLUMNS - 90) < 30
PIXELS = np.dstack([ROWS + 1, COLUMNS + 1, 255 * MASK]).astype(np.uint8)
PHOTO = MaskedPhoto(PIXELS, MASK)


def test_the_object_and_the_rest_are_blacked_out_by_the_mask_and_the_box_by_its_bounds():
    assert np.array_equal(PHOTO.object_alone(), PIXELS * MASK[..., None])
    assert np.array_equal(PHOTO.object_blacked_out(), PIXELS * ~MASK[..., None])
    within = np.maximum(np.abs(ROWS - 50), np.abs(COLUMNS - 90)) < 32
    assert np.array_equal(PHOTO.box_blacked_out(), PIXELS * ~within[..., None])


def test_tiling_repeats_the_largest_strip_and_leaves_nothing_of_the_object():
    tiled, box = PHOTO.box_tiled(), ~PHOTO.box_blacked_out().any(axis=2)
    assert np.array_equal(tiled[~box], PIXELS[~box]) and not tiled[..., 2].any()
    assert np.array_equal(tiled[box][:, :2] - 1, np.column_stack([ROWS[box], COLUMNS[box] % 59]))
    wide = MaskedPhoto(PIXELS.repeat(3, axis=1)[::2], MASK)
    assert not wide.box_tiled()[..., 2].any()


def test_an_object_keeps_its_place_on_a_background_of_any_shape():
    mixed = PHOTO.object_on(np.full((40, 300, 3), 7, dtype=np.uint8))
    assert np.array_equal(mixed[MASK], PIXELS[MASK]) and (mixed[~MASK] == 7).all()


def test_a_thin_object_that_spans_the_photo_leaves_nothing_to_tile_with():
    assert can_be_tiled(MASK) and not can_be_tiled(np.abs(ROWS - COLUMNS) < 3)
