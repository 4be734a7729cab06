import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image, ImageDraw
from samples import encoded, noise_set
from tiny_segmenters import save_dinov2, save_sam

from visaudit.data.imageset import Box, ImageSet, Sample
from visaudit.edits import iem, masks
from visaudit.edits.mask_checks import FIXED_MARK, overlap
from visaudit.edits.masks import MASK_SIDE, NOT_GIVEN, MaskFinder
from visaudit.edits.prompts import box_mask
from visaudit.edits.settings import MaskSettings
from visaudit.errors import InputError
from visaudit.store.cache import VectorCache

TRUTH = box_mask((0.25, 0.25, 0.75, 0.75), MASK_SIDE)
BOX = Box("thing", 24, 16, 48, 32)


def photos(count):
    samples = []
    for index in range(count):
        picture = Image.new("RGB", (96, 64), (40, 90, 40 + index))
        ImageDraw.Draw(picture).rectangle((24, 16, 71, 47), fill="orange")
        samples.append(Sample(f"{index}.png", encoded(picture)))
    return ImageSet(tuple(samples))


def finder(**settings):
    return MaskFinder(MaskSettings(**settings), VectorCache())


@pytest.fixture
def no_sam(monkeypatch):
    monkeypatch.setattr(masks, "SAM_MODEL", "nobody/nothing")


def test_masks_keep_the_photos_order_and_the_dropped_are_counted():
    blank = Sample("blank.png", encoded(Image.new("RGB", (50, 50))))
    found = finder(segmenter="iem").find(ImageSet((blank, *photos(2).samples)))
    assert found.masks[0] is None
    assert all(mask.dtype == bool and overlap(mask, TRUTH) > 0.9 for mask in found.masks[1:])
    assert (sum(found.dropped.values()), found.method, found.notes) == (1, "inpainting-error maximisation", [])
    assert finder().find(ImageSet(())).masks == []


def test_a_mark_in_photos_without_an_object_is_not_taken_for_one():
    samples = []
    for index in range(8):
        picture = Image.new("RGB", (64, 64), (40, 90, 40 + index))
        if index < 4:
            ImageDraw.Draw(picture).rectangle((13, 13, 29, 29), fill="orange")
        samples.append(Sample(f"{index}.png", encoded(picture), "marked" if index < 4 else "clean"))
    found = finder(segmenter="iem").find(ImageSet(tuple(samples)))
    assert (found.dropped[FIXED_MARK], found.masks) == (4, [None] * 8)


def test_iem_takes_over_when_sam_cannot_be_loaded(no_sam):
    plain, boxed = photos(2).samples
    images, offline = ImageSet((plain, replace(boxed, boxes=(BOX,)))), finder()
    offline.seconds_left(images)
    found = offline.find(images)
    assert found.method == "inpainting-error maximisation and your boxes"
    assert [note.startswith("SAM could not be loaded (nobody/nothing") for note in found.notes] == [True]
    np.testing.assert_array_equal(found.masks[1], TRUTH)


def test_a_bad_device_is_not_mistaken_for_a_missing_model(no_sam, monkeypatch):
    monkeypatch.setenv("VISAUDIT_DEVICE", "abacus")
    with pytest.raises(InputError, match="cannot use the device"):
        finder().find(photos(1))


def test_the_users_masks_come_first_and_photos_without_one_are_reported(tmp_path):
    corner = box_mask((0, 0, 0.5, 0.5), MASK_SIDE)
    Image.fromarray(corner).resize((96, 64)).save(tmp_path / "0.bmp")
    found = finder(segmenter="iem", masks=tmp_path).find(photos(2))
    np.testing.assert_array_equal(found.masks[0], corner)
    assert found.method == "your masks and inpainting-error maximisation"
    assert found.notes == [f"{tmp_path} has no mask or box for 1 of the 2 photos."]
    assert finder(segmenter="none", masks=tmp_path).find(photos(2)).dropped == {NOT_GIVEN: 1}


def test_an_interrupted_run_resumes_whatever_the_photos_are_called(monkeypatch):
    images, segment, sizes = photos(10), iem.segment_pictures, []

    def interrupted_once(pictures, side):
        sizes.append(len(pictures))
        if len(sizes) == 2:
            raise KeyboardInterrupt
        return segment(pictures, side)

    monkeypatch.setattr(iem, "segment_pictures", interrupted_once)
    with pytest.raises(KeyboardInterrupt):
        finder(segmenter="iem").find(images)
    renamed = ImageSet(tuple(replace(sample, name=f"new {sample.name}") for sample in images.samples))
    assert not finder(segmenter="iem").find(renamed).dropped
    assert finder(segmenter="iem").seconds_left(images) == 0
    assert sizes == [8, 2, 2]


def test_sam_runs_with_and_without_boxes_and_a_cached_run_loads_no_network(tmp_path, monkeypatch):
    monkeypatch.setattr(masks, "SAM_MODEL", save_sam(tmp_path / "sam"))
    monkeypatch.setattr(masks, "SALIENCY_MODEL", save_dinov2(tmp_path / "dinov2"))
    (plain,) = noise_set(1).samples
    images = ImageSet((plain, replace(plain, boxes=(Box("thing", 10, 8, 20, 16),))))
    first = finder().check(images)
    assert [entry.method for entry in first] == ["SAM 2.1 tiny", "SAM 2.1 tiny inside your boxes"]
    assert first[1].mask.any() and not (first[1].mask & ~box_mask((0.2, 0.2, 0.8, 0.8), MASK_SIDE)).any()

    monkeypatch.setattr(masks, "BoxSegmenter", None)
    monkeypatch.setattr(masks, "PatchEncoder", None)
    assert finder().seconds_left(images) == 0
    np.testing.assert_equal(finder().check(images), first)


def test_the_settings_import_no_numerical_library():
    code = "import sys, visaudit.edits.settings; sys.exit('numpy' in sys.modules or 'torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
