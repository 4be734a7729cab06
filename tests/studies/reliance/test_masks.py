"""The masks that the reliance study's edits get, against the true masks of drawn shapes."""

import shutil
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from PIL import Image, ImageDraw

from visaudit.data.imageset import Box, Sample, as_sample
from visaudit.edits.mask_checks import overlap
from visaudit.edits.settings import MaskSettings
from visaudit.store.journal import Journal
from visaudit.studies.reliance.masks import RecordedMasker
from visaudit.studies.reliance.method.backends import Backends, NoMask
from visaudit.studies.reliance.method.objects import ObjectSearch
from visaudit.studies.reliance.method.tools import Edit, _edited

SIDE = 128
DOG, BALL = Box("dog", 16, 32, 64, 48), Box("ball", 96, 8, 16, 16)


def drawn(corners):
    shape = Image.new("1", (SIDE, SIDE))
    ImageDraw.Draw(shape).polygon(corners, 1)
    return np.asarray(shape)


def filling(box):
    _, x, y, width, height = box
    return drawn([(x, y), (x + width - 1, y), (x + width - 1, y + height - 1), (x, y + height - 1)])


def photo_of(shape, colour=(220, 40, 30), background=(40, 90, 160)):
    return as_sample(Image.fromarray(np.where(shape[..., None], colour, background).astype(np.uint8)))


def masker(segmenter, journal=None, **settings):
    return RecordedMasker(MaskSettings(segmenter=segmenter, **settings), journal or Journal())


def environment(masks, samples=()):
    return SimpleNamespace(backends=Backends(masker=masks), concept="dog", samples=samples)


TRIANGLE = drawn([(25, 100), (105, 100), (65, 25)])
PHOTO = photo_of(TRIANGLE)


def test_the_segmenter_outlines_the_shape_and_a_photo_with_no_object_has_no_mask():
    assert overlap(masker("iem")(PHOTO, "dog", ()).mask, TRIANGLE) > 0.85
    assert isinstance(masker("iem")(photo_of(TRIANGLE & False), "dog", ()), NoMask)


@pytest.mark.parametrize(
    ("photo", "name", "located"),
    [
        (replace(PHOTO, boxes=(DOG, BALL)), "Dog", [BALL]),
        (replace(PHOTO, boxes=(DOG._replace(name="dining table"), BALL)), "table", []),
        (replace(PHOTO, boxes=(DOG._replace(name="pet"),), label="pug"), "dog", []),
        (replace(PHOTO, boxes=(BALL,)), "dog", [DOG]),
        (replace(PHOTO, crop=Box("", 32, 32, 64, 64)), "dog", [Box("dog", 8, 16, 32, 24)]),
    ],
)
def test_with_no_segmenter_the_mask_is_the_box_of_the_named_object(photo, name, located):
    assert (masker("none")(photo, name, located).mask == filling(DOG)).all()


def test_the_box_of_another_object_is_not_taken_for_the_concept():
    assert isinstance(masker("none")(replace(PHOTO, boxes=(BALL,)), "dog", ()), NoMask)


def test_a_users_mask_is_the_concepts_alone_and_replays_without_its_file(tmp_path):
    (masks := tmp_path / "masks").mkdir()
    Image.fromarray(TRIANGLE).save(masks / "rex.png")
    photo, other = Sample("rex.jpg", PHOTO.content()), photo_of(~TRIANGLE)
    for replay in (False, True):
        objects = ObjectSearch(environment(masker("none", Journal(tmp_path / "log", replay), masks=masks)))
        assert (objects.concept_in(photo).mask == TRIANGLE).all()
        assert (objects.inside(photo, [BALL]).mask == filling(BALL)).all()
        assert objects.concept_in(other) == NoMask("no mask or box was given")
        shutil.rmtree(masks, ignore_errors=True)


def test_the_edit_tool_swaps_in_a_background_without_the_object_that_stood_on_it():
    donor = replace(photo_of(filling(BALL), (255, 255, 0), (0, 150, 0)), boxes=(BALL._replace(name="dog"),))
    env = environment(masker("iem"), [donor, photo_of(TRIANGLE & False)])
    swapped = np.asarray(_edited(env, PHOTO, Edit(images=[2], change="swap_background", background=0)).open())
    assert (swapped[filling(BALL)] == (0, 150, 0)).all()
    assert overlap(swapped[..., 0] > 200, TRIANGLE) > 0.9
    assert "in image 1" in _edited(env, PHOTO, Edit(images=[2], change="swap_background", background=1)).reason
