"""The swap tests, on models whose reliance is known by construction."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage, stats
from scipy.sparse.csgraph import connected_components
from scipy.special import softmax
from swap_worlds import FRAME, MARK_LOGITS, PATCH, SIDE, object_logit, photo, scorer, world

from visaudit.studies.shortcuts.method.candidates import painted_area
from visaudit.studies.shortcuts.method.confirmation import Confirmation
from visaudit.studies.shortcuts.method.pairs import class_pairs
from visaudit.studies.shortcuts.method.parts import GRID, Box, Region
from visaudit.studies.shortcuts.method.photos import Pair, Photo
from visaudit.studies.shortcuts.method.search import Choice
from visaudit.studies.shortcuts.method.trial import Estimate
from visaudit.studies.shortcuts.result import ShortcutsResult
from visaudit.studies.shortcuts.run import run
from visaudit.studies.shortcuts.settings import SwapSettings

SETTINGS = SwapSettings()


@pytest.mark.parametrize("mark", MARK_LOGITS)
def test_a_model_that_uses_a_mark_gets_that_one_finding_and_a_sound_one_none(mark):
    model = scorer(MARK_LOGITS[mark])
    (finding,) = run(world(mark, model), SETTINGS, 0).findings
    assert finding.swap.kind == mark and finding.swap.flipped > 0.9 and finding.control.found_in_shuffled == 0

    # The true effect is that of drawing the same objects with the mark and without it.
    rng, plain = np.random.default_rng(1), "other background" if mark == "background" else None
    with_mark, without = (model([photo(0, which, rng) for _ in range(50)])[:, 1].mean() for which in (mark, plain))
    assert finding.effect == pytest.approx(with_mark - without, abs=0.12)

    sound = run(world(mark, scorer(object_logit)), SETTINGS, 0)
    assert sound.findings == [] and not sound.pairs[0]["undecided"]
    assert all(row["object"]["effect"] > 0.8 and abs(row["rest"]["effect"]) < 0.02 for row in sound.classes)
    noted = {"background": "", "region": "top right corner", "colour": "red minus blue", "detail": "noise"}
    assert noted[mark] in " ".join(sound.notes)


def test_a_class_is_named_without_its_object_only_if_the_model_reads_its_background():
    def named(logit):
        rows = run(world("background", scorer(logit), count=12), SETTINGS, 0).classes
        return [(row["without_object"], row["without_object_control"]) for row in rows]

    assert named(MARK_LOGITS["background"]) == [(1, 0), (1, 0)]
    assert named(lambda pixels: 1.0) == [(0, 0), (1, 1)]


def test_a_region_is_boxed_and_named_and_is_found_where_there_is_no_object():
    result = run(world("region", scorer(MARK_LOGITS["region"]), objects=False), SETTINGS, 0)
    (finding,) = result.findings
    assert finding.attribute == "top right corner"
    assert np.array(finding.swap.box) * SIDE == pytest.approx([38, 2, 46, 10], abs=4)
    assert "Backgrounds were not swapped for 'a', 'b'" in result.left_out[0] and result.classes == []
    photo_shown, control, swap = result.pictures[finding.id].triplets[0]
    assert photo_shown.output == control.output != swap.output


def test_a_thick_border_is_outlined_without_the_scene_inside_it():
    def white_frame(pixels):
        return 0.1 * (pixels[FRAME].mean() - 190)

    (finding,) = run(world("frame", scorer(white_frame), objects=False), SETTINGS, 0).findings
    assert finding.attribute == "border" and finding.swap.flipped > 0.9

    rng = np.random.default_rng(0)
    plain, framed = (
        [Photo("", side, photo(side, mark, rng)) for _ in range(8)] for side, mark in enumerate((None, "frame"))
    )
    found, true = painted_area(Pair((plain, framed), (0, 1))).mask, ndimage.zoom(FRAME, GRID / SIDE, order=0)
    assert (found & true).sum() / (found | true).sum() > 0.85
    assert painted_area(Pair((plain[:4], plain[4:]), (0, 1))) is None


def test_the_ring_around_smaller_objects_on_black_is_no_border():
    distance = np.hypot(*(np.indices((SIDE, SIDE)) - SIDE / 2))
    small, large = (
        [
            Photo("", side, photo(side, None, np.random.default_rng(n)) * (distance < radius)[..., None])
            for n in range(8)
        ]
        for side, radius in enumerate((13, 20))
    )
    assert painted_area(Pair((small, large), (0, 1))) is None


def test_lines_across_the_photo_are_found_with_their_spacing_and_only_noted_if_the_model_ignores_them():
    def lines(pixels):
        return 0.6 * (np.abs(np.fft.fft(pixels.mean(axis=(0, 2)))[SIDE // 4]) / SIDE - 5)

    (finding,) = run(world("lines", scorer(lines)), SETTINGS, 0).findings
    assert finding.attribute == "repeating pattern" and finding.swap.flipped > 0.9
    assert finding.swap.measurements[0] == "vertical lines about 4 pixels apart in b only"

    sound = run(world("lines", scorer(lambda pixels: 0.0)), SETTINGS, 0)
    assert sound.findings == [] and "vertical lines about 4 pixels apart" in " ".join(sound.notes)


def test_a_model_that_only_the_stump_of_a_mark_moves_gets_no_finding():
    def stump(pixels):
        painted = pixels[..., 1] < 40
        return 4 if 0 < painted.sum() < PATCH.sum() else -4

    rng = np.random.default_rng(0)
    photos = [
        [Photo("", side, photo(side, mark, rng)) for _ in range(12)] for side, mark in enumerate((None, "region"))
    ]
    pair, most_of_it = Pair(photos, (0, 1)), Region(Box(0.82, 0.04, 0.96, 0.21).mask(), needs_masks=False, mark=True)
    confirmation = Confirmation(pair, pair, ("a", "b"), scorer(stump), [], SETTINGS.floor, SETTINGS.level)
    (outcome,) = confirmation.test([Choice(most_of_it, (0,))], 1, rng)
    assert outcome.finding.effect > 0.9 and not outcome.confirmed


def test_a_scene_that_decides_the_class_everywhere_is_no_region():
    def anywhere(pixels):
        return 80 * ((np.abs(np.gradient(pixels.mean(axis=2), axis=1)) > 10).mean() - 0.05)

    assert run(world("background", scorer(anywhere), objects=False), SETTINGS, 0).findings == []


def test_an_effect_that_is_sure_but_small_is_no_finding():
    inputs = world("region", scorer(lambda pixels: 0.05 * MARK_LOGITS["region"](pixels)))
    assert run(inputs, SETTINGS, 0).findings == []
    (finding,) = run(inputs, SwapSettings(floor=0.01, min_effect=0.01), 0).findings
    assert 0.05 < finding.effect < 0.15


def test_shuffled_labels_give_no_finding_though_every_swap_moves_the_model():
    model = scorer(MARK_LOGITS["region"])
    runs = [run(world("region", model, count=14, seed=seed, shuffled=True), SETTINGS, 0) for seed in range(6)]
    assert not any(result.findings for result in runs)


def test_a_cast_that_only_the_choosing_photos_have_is_no_finding():
    mark = "colour"
    marked, plain = (world(mark, scorer(MARK_LOGITS[mark]), marked=(False, has)) for has in (True, False))
    second = marked.classes[1]._replace(samples=[*marked.classes[1].samples[:8], *plain.classes[1].samples[8:]])
    result = run(marked._replace(classes=[marked.classes[0], second]), SETTINGS, 0)
    assert result.findings == [] and [part["kind"] for part in result.pairs[0]["undecided"]] == [mark]


def test_a_background_that_the_choosing_photos_happen_to_lack_is_still_found():
    model = scorer(MARK_LOGITS["background"])
    marked, plain = (world("background", model, marked=(False, has)) for has in (True, False))
    second = marked.classes[1]._replace(samples=[*plain.classes[1].samples[:8], *marked.classes[1].samples[8:]])
    (finding,) = run(marked._replace(classes=[marked.classes[0], second]), SETTINGS, 0).findings
    assert finding.swap.kind == "background" and finding.photos_with == 16


@pytest.mark.slow
def test_a_mark_on_one_of_three_classes_is_one_finding():
    def model(images):
        marked = np.array([MARK_LOGITS["region"](image.astype(float)) for image in images])
        return softmax(np.column_stack([0 * marked, marked, 0 * marked]), axis=1)

    (finding,) = run(world("region", model, marked=(False, True, False)), SETTINGS, 0).findings
    assert len(finding.swap.also) == 1 and "b" in (finding.scope.label, finding.swap.other_class)


def test_the_cost_stops_growing_with_the_number_of_photos():
    def passes(count):
        scored = []

        def model(images):
            scored.append(len(images))
            return scorer(MARK_LOGITS["colour"])(images)

        run(world("colour", model, count=count), SwapSettings(sample=16, most_photos=20), 0)
        return sum(scored)

    assert passes(60) <= 1.1 * passes(20)


@pytest.mark.slow
def test_a_result_is_stored_whole_and_its_id_does_not_depend_on_the_photos(tmp_path):
    first, second = (run(world("colour", scorer(MARK_LOGITS["colour"]), seed=seed), SETTINGS, 0) for seed in (0, 1))
    first.save(tmp_path)
    assert ShortcutsResult.load(tmp_path).findings == first.findings
    assert first.findings[0].id == second.findings[0].id
    assert any("red minus blue" in text for text in first.findings[0].swap.measurements)


def test_the_level_holds_although_neighbouring_swaps_share_a_photo():
    photos = np.random.default_rng(0).standard_normal((4000, 26))
    effects = photos + np.roll(photos, 1, axis=1)
    assert np.mean([Estimate.of(row).p_value(0) <= 0.05 for row in effects]) < 0.07
    assert (stats.ttest_1samp(effects, 0, axis=1, alternative="greater").pvalue <= 0.05).mean() > 0.1


@given(st.integers(2, 9), st.integers(0, 1000))
def test_the_pairs_link_all_classes_and_each_meets_its_nearest_rival(count, seed):
    closeness = -np.random.default_rng(seed).exponential(5, (count, count))
    pairs, linked = class_pairs(closeness), np.zeros((count, count), bool)
    linked[*np.transpose(pairs)] = True
    assert len(pairs) == count - 1 and connected_components(linked, directed=False)[0] == 1
    rivals = np.where(np.eye(count, dtype=bool), -np.inf, closeness + closeness.T).argmax(axis=1)
    assert (linked | linked.T)[np.arange(count), rivals].all()
