"""The edit planner, on real pixels."""

import json
from dataclasses import replace

import numpy as np
import pytest
from painted_world import BALL, MIDDLE, PAINTS, WORDS, inputs_for, near, noise, photo, pixels, shown
from worlds import search

from visaudit.data.imageset import Box
from visaudit.edits.plain import COLOURS
from visaudit.edits.regions import MaskRegion
from visaudit.findings import Finding
from visaudit.studies.reliance.method.backends import NoMask
from visaudit.studies.reliance.method.planning.edits import Edit
from visaudit.studies.reliance.method.planning.effects import Trial, likely_effects, prediction_errors
from visaudit.studies.reliance.method.planning.listed import object_edits
from visaudit.studies.reliance.method.planning.planner import interleaved
from visaudit.studies.reliance.method.planning.search import start_planner
from visaudit.studies.reliance.run import result_of
from visaudit.studies.reliance.settings import AgentSettings


@pytest.mark.parametrize(
    ("attribute", "method"), [("green", "recolouring"), ("beach", "background swaps"), ("cat", "adding a companion")]
)
def test_it_finds_an_attribute_that_none_of_24_photos_shows(attribute, method):
    inputs, _ = inputs_for(lambda sample: (attribute in shown(sample)) + 0.1 * noise(sample))
    assert not any(attribute in shown(sample) for sample in inputs.pool.samples)
    (found,) = search(inputs, max_images=120).findings
    assert (found.attribute, found.evidence, found.edits.method) == (attribute, "planned edits", method)
    assert found.effect == pytest.approx(1, abs=0.06)
    assert "played no part in the search" in " ".join(found.sentences())
    assert Finding.from_record(json.loads(json.dumps(found.record()))) == found


def test_it_finds_two_attributes_of_one_family():
    inputs, _ = inputs_for(lambda sample: 0.5 + 0.5 * ("beach" in shown(sample)) - 0.3 * ("cave" in shown(sample)))
    findings = search(inputs, max_images=120).findings
    assert [(found.attribute, found.effect > 0) for found in findings] == [("beach", True), ("cave", False)]


def test_it_finds_where_the_object_must_be_and_what_must_be_beside_it():
    def locator(_, name):
        return [Box("ball", 4, 50, 10, 10)] * (name == "ball")

    by_place = search(inputs_for(lambda sample: near(pixels(sample)[32, 10], COLOURS["brown"]))[0], max_images=120)
    assert [(found.attribute, found.effect) for found in by_place.findings] == [("on the left", 1)]
    by_ball = search(
        inputs_for(lambda sample: near(pixels(sample)[55, 9], BALL), True, locator=locator)[0], max_images=120
    )
    assert ("ball", 1, "removing a companion") in [(f.attribute, f.effect, f.edits.method) for f in by_ball.findings]


def test_the_search_reaches_no_object_or_background_of_the_confirmation():
    inputs, _ = inputs_for(lambda sample: "beach" in shown(sample))
    result = search(inputs, max_images=120)
    held_out = {inputs.pool.samples[row] for row in result.split.confirmation}
    assert len(held_out) == 16
    assert not set(inputs.library.search.samples) & set(inputs.library.confirmation.samples)

    # With other pixels in everything that is held out, the rounds make the very same images.
    def spoilt(pool, spoil):
        return replace(pool, samples=tuple(photo(999, "ice") if spoil(s) else s for s in pool.samples))

    library = inputs.library._replace(confirmation=spoilt(inputs.library.confirmation, lambda _: True))
    again = search(replace(inputs, pool=spoilt(inputs.pool, held_out.__contains__), library=library), max_images=120)
    in_rounds = [[step for step in run.steps if step.section != "Confirmation"] for run in (result, again)]
    assert in_rounds[0] == in_rounds[1] != []
    assert [found.attribute for found in result.findings] == ["beach"]
    assert again.findings == ()


def test_a_later_round_goes_back_to_the_edits_that_it_predicted_wrongly():
    # One word cannot explain two colours, so the first conclusion is wrong about one of them.
    inputs, _ = inputs_for(lambda sample: bool({"green", "blue"} & shown(sample)))
    rng = np.random.default_rng(0)
    planner, _ = start_planner(inputs, inputs.pool.split(rng, 2 / 3), AgentSettings(), rng)
    (first,) = planner.conclude(40).hypotheses
    (missed,) = {"green", "blue"} - {first.attribute}
    planner.conclude(10)
    later = [trial.edit.name for trial in planner.trials[40:]]
    assert len(later) == 10
    assert later.count(missed) >= 2 > sum(trial.edit.name == missed for trial in planner.trials[:40]) * 10 / 40


@pytest.mark.slow
def test_scores_that_are_noise_are_flagged_no_more_often_than_the_level():
    runs = [
        search(inputs_for(lambda s, n=n: noise(s, n) ** 4)[0], max_images=60, rounds=1, level=0.2) for n in range(12)
    ]
    assert sum(run.conclusion is not None for run in runs) >= 4  # So the confirmation had something to refuse.
    assert sum(bool(run.findings) for run in runs) <= 3


def test_it_keeps_to_its_budget_and_says_that_a_constant_model_has_nothing():
    inputs, asked = inputs_for(lambda _: 0.5)
    result = search(inputs, max_images=50)
    assert len(asked) == len(set(asked)) == result.images_made <= 50
    assert result.findings == ()
    assert "edits changed the score" in result.unconfirmed[0]


def test_with_no_masks_the_run_is_that_of_the_photos_alone():
    inputs, asked = inputs_for(noise, masker=lambda *_: NoMask("it is foggy"))
    assert search(inputs) == search(replace(inputs, library=None))
    assert not asked


def test_too_few_usable_objects_cannot_confirm_and_say_so():
    def few(sample, *_):
        return MaskRegion(MIDDLE, "a drawing") if sample.name[:-4] in map(str, range(10)) else NoMask("it is foggy")

    inputs, _ = inputs_for(lambda sample: "green" in shown(sample), masker=few)
    result = search(inputs, max_images=120)
    assert result_of(result, inputs, {}).why_nothing.startswith("Could not tell in 24 photos")
    assert result.findings == ()
    assert "'green' could not be tested by recolouring: that needs 8 unseen objects" in result.unconfirmed[0]


@pytest.mark.parametrize("seed", range(5))
def test_an_effect_is_the_ridge_estimate_with_an_intercept_for_each_object(seed):
    rng, family = np.random.default_rng(seed), object_edits(WORDS)[0]
    numbers, names = rng.integers(4, size=40), rng.choice(PAINTS, 40)
    scores = 5 * rng.random(4)[numbers] - 2 * (names == "blue") + rng.normal(0, 0.2, 40)
    trials = [Trial(family, Edit(name), *row) for name, *row in zip(names, numbers, [None] * 40, scores, strict=True)]
    design = np.column_stack([names == "blue", numbers[:, None] == np.arange(4)]).astype(float)
    weights = np.linalg.solve(design.T @ design + np.diag([0.5, 0, 0, 0, 0]), design.T @ scores)
    effect, leftover = likely_effects(trials)
    assert effect.chance > 0.99 > 0.7 > leftover.chance
    assert (effect.hypothesis("dog").phrase, effect.size) == ("blue dog", pytest.approx(weights[0]))
    assert prediction_errors(trials, [effect]) == pytest.approx(scores - design @ weights)


def test_streams_are_drawn_from_by_weight_until_all_are_empty():
    drawn = "".join(interleaved([(iter("a" * 30), 3), (iter("b" * 30), 1)]))
    assert (drawn[:20].count("a"), sorted(drawn)) == (15, sorted("a" * 30 + "b" * 30))
