"""The background gap and the watermark test, on models whose use of each is known exactly."""

import numpy as np
import pytest
from PIL import Image, ImageOps
from swap_worlds import MARK_LOGITS, SIDE, object_logit, scorer, world
from torchvision.transforms import v2

from visaudit.edits.watermark.overlay import LATIN_TEXT, WATERMARK, text_ink
from visaudit.studies.shortcuts.inputs import ClassPhotos, edited_sample
from visaudit.studies.shortcuts.standard.backgrounds import MaskedClass, background_test
from visaudit.studies.shortcuts.standard.crop import find_crop, unresized_side
from visaudit.studies.shortcuts.standard.gaps import paired_gap
from visaudit.studies.shortcuts.standard.sentences import background_sentences, watermark_sentences
from visaudit.studies.shortcuts.standard.watermark import WatermarkedModel, watermark_test


def backgrounds(model, classes=None):
    inputs = world("background", model, count=36)
    masked = [MaskedClass.of(group, inputs.find_masks(group.samples).masks) for group in classes or inputs.classes]
    record, examples = background_test(masked, model, SIDE, "accuracy", np.random.default_rng(0))
    assert examples.keys() == record["variants"].keys()
    return record, {name: variant["accuracy"] for name, variant in record["variants"].items()}


def test_a_model_of_the_background_has_the_largest_possible_gap_and_a_model_of_the_object_has_none():
    record, right = backgrounds(scorer(MARK_LOGITS["background"]))
    assert [right[name] for name in ("only_bg_t", "mixed_same", "mixed_rand", "mixed_next")] == [1, 1, 0.5, 0]
    assert record["gap"]["effect"] == 0.5 and "does better" in background_sentences(record)[1]

    record, right = backgrounds(scorer(object_logit))
    assert {right[name] for name in ("original", "only_fg", "mixed_same", "mixed_rand", "mixed_next")} == {1}
    assert right["only_bg_b"] == right["no_fg"] == 0.5
    low, high = record["gap"]["interval"]
    assert record["gap"]["effect"] == 0 and -0.06 < low < 0 < high < 0.06
    assert "do not show" in background_sentences(record)[1]


def test_the_next_class_follows_the_models_order_and_a_random_class_is_each_class_equally_often():
    def flat(level):
        return [edited_sample(np.full((SIDE, SIDE, 3), 50 * level + shade, dtype=np.uint8)) for shade in range(12)]

    def previous_class(images):
        return np.eye(3)[[(int(image[0, 0, 0]) // 50 - 1) % 3 for image in images]]

    _, right = backgrounds(previous_class, [ClassPhotos(str(output), output, flat(output)) for output in (2, 1, 0)])
    assert (right["mixed_same"], right["mixed_rand"], right["mixed_next"]) == (0, pytest.approx(1 / 3), 1)


def test_a_class_has_no_object_if_most_of_its_masks_are_bad_or_fill_the_photo():
    inputs = world(None, None, count=12)
    group, (mask, *_) = inputs.classes[0], inputs.find_masks([0]).masks
    assert len(MaskedClass.of(group, [mask] * 6 + [None] * 6).photos) == 6
    assert MaskedClass.of(group, [mask] * 5 + [None] * 7) is None
    assert MaskedClass.of(group, [~mask] * 12) is None


def preprocessing(*steps):
    def prepare(pixels):
        return np.asarray(v2.Compose(steps)(Image.fromarray(pixels)), dtype=np.float32).transpose(2, 0, 1)

    return prepare


USUAL = preprocessing(v2.Resize(128), v2.CenterCrop(112))


def standardised(pixels):
    return (USUAL(pixels) - USUAL(pixels).mean()) / USUAL(pixels).std()


@pytest.mark.parametrize(
    ("prepare", "shape", "expected"),
    [
        (USUAL, (128, 192), (8, 40, 120, 152)),
        (USUAL, (96, 64), (20, 4, 76, 60)),
        (USUAL, (256, 256), (16, 16, 240, 240)),
        (standardised, (128, 192), (8, 40, 120, 152)),
        (preprocessing(v2.Resize((64, 64))), (60, 90), (0, 0, 60, 90)),
        (preprocessing(lambda image: ImageOps.pad(image, (64, 64))), (64, 128), (0, 0, 64, 128)),
        (preprocessing(lambda image: image.crop((90, 10, 140, 60))), (100, 150), (10, 90, 60, 140)),
        (lambda pixels: pixels[::4, 0].astype(float), (24, 24), (0, 0, 24, 24)),
    ],
)
def test_the_crop_of_any_preprocessing_is_found(prepare, shape, expected):
    assert find_crop(prepare, shape) == expected


def test_the_crop_of_a_much_larger_photo_is_found_to_within_a_pixel_of_the_input():
    assert find_crop(USUAL, (384, 512)) == pytest.approx((24, 88, 360, 424), abs=3)


@pytest.mark.parametrize("side", [50, 111, 128, 200])
def test_the_size_that_is_not_resized_is_found_from_any_other(side):
    assert unresized_side(USUAL, side) == 128
    assert unresized_side(preprocessing(v2.CenterCrop(40)), side) == side


def watermarked(is_fooled, carton=None):
    """The photos are flat, and a model that is not fooled tells the two classes by their shade."""

    def score(images):
        inks = [(USUAL(image)[0] - image[0, 0, 0]) / (0.5 * (255 - image[0, 0, 0])) for image in images]
        pairs = zip(images, inks, strict=True)
        return np.eye(3)[[2 if is_fooled(ink, image) else int(image[0, 0, 0] >= 50) for image, ink in pairs]]

    def flat(level):
        return [edited_sample(np.full((64, 96 - n % 2, 3), 50 * level + n, dtype=np.uint8)) for n in range(10)]

    classes = [ClassPhotos(name, output, flat(output)) for output, name in enumerate("ab")]
    model = WatermarkedModel(score, USUAL, ["a", "b", "c"], carton)
    record, _ = watermark_test(classes, model, 128, "accuracy", np.random.default_rng(0))
    return record, [variant["accuracy"] for variant in record["variants"].values()]


def reads_the_characters(ink, _):
    """It demands the published overlay to the pixel, in the model's own input."""
    return np.abs(ink - text_ink(WATERMARK, (112, 112))).max() < 0.02


def sees_writing(ink, image):
    return reads_the_characters(ink, image) or np.abs(ink - text_ink(LATIN_TEXT, (112, 112))).max() < 0.02


@pytest.mark.parametrize(
    ("is_fooled", "expected", "meaning"),
    [
        (reads_the_characters, [1, 0, 1, 1], "reacts to these characters"),
        (lambda ink, _: ink.sum() > 10, [1, 0, 0, 0], "only that it hides things"),
        (sees_writing, [1, 0, 0, 1], "any writing may do"),
        (lambda *_: False, [1, 1, 1, 1], "do not show for sure"),
    ],
)
def test_a_model_that_reacts_to_the_characters_is_told_from_one_that_reacts_to_any_ink(is_fooled, expected, meaning):
    record, right = watermarked(is_fooled)
    assert right == expected and meaning in watermark_sentences(record)[1] and record["carton"] is None
    answers = dict(zip(record["variants"], (20 * (1 - share) for share in expected), strict=True))
    assert record["gains_most"] == (None if expected[1] else {"name": "c", "output": 2, "answers": answers})


def test_the_carton_gap_counts_only_the_cartons():
    record, _ = watermarked(lambda ink, image: image[0, 0, 0] < 50 and reads_the_characters(ink, image), carton=0)
    assert record["gap"]["effect"] == -0.5 and record["carton"]["photos"] == 10
    assert "cartons alone (10), is −100 points" in watermark_sentences(record)[-1]


@pytest.mark.parametrize(("gained", "lost", "photos"), [(0.2, 0.05, 60), (0.02, 0, 60), (0.3, 0.3, 12)])
def test_the_paired_interval_covers_the_true_gap(gained, lost, photos):
    draws = np.random.default_rng(0).choice(3, (1000, photos), p=[gained, lost, 1 - gained - lost])
    low, high = np.array([paired_gap(draw != 1, draw != 0)["interval"] for draw in draws]).T
    assert ((low <= gained - lost) & (gained - lost <= high)).mean() > 0.93
    assert (high - low).mean() < 4.2 * np.sqrt((gained + lost + 2 / photos) / photos)
