"""Policies, and the differences between them, on made-up concepts."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis.extra.numpy import arrays
from hypothesis.strategies import floats
from scipy.special import expit

from visaudit.studies.labels.inputs.annotations import Annotations
from visaudit.studies.labels.method.concepts import Concepts, mentions, sparsemax
from visaudit.studies.labels.method.differences import Split, compare_all
from visaudit.studies.labels.method.planting import noise_panel, noisy
from visaudit.studies.labels.method.policy import fit_rules, fit_weights
from visaudit.studies.labels.policies.result import PoliciesResult
from visaudit.studies.labels.policies.run import run
from visaudit.studies.labels.settings import PolicySettings

ITEMS, SETTINGS = 800, PolicySettings()
PRESENT = np.random.default_rng(0).random((ITEMS, 40)) < 0.2
CONCEPTS = Concepts.given([f"w{column}" for column in range(40)], PRESENT)
SHARED = PRESENT[:, 0] | PRESENT[:, 1]


def audited(answers, groups=None, reference=None, seed=0):
    names = tuple(f"person {number}" for number in range(len(answers)))
    annotations = Annotations(names, tuple(map(str, range(ITEMS))), np.array(answers, float), "yes")
    return run(annotations, CONCEPTS, np.arange(ITEMS) if groups is None else groups, SETTINGS, seed, reference)


def panel(*policies):
    return noisy(np.array(policies), (0.02, 0.06), np.random.default_rng(1))


def found(result):
    return [[(row.word, row.effect > 0) for row in person.differences] for person in result.annotators]


@given(arrays(float, (3, 6), elements=floats(-5, 5)))
def test_sparsemax_is_the_nearest_point_of_the_simplex(scores):
    point = sparsemax(scores)
    assert (point >= 0).all() and point.sum(axis=1) == pytest.approx(1)
    # No corner lies at an acute angle, which is what marks a projection onto a convex set.
    assert ((scores - point).max(axis=1) <= ((scores - point) * point).sum(axis=1) + 1e-9).all()


def test_a_text_mentions_whole_words_and_phrases():
    concepts = mentions(["dog", "ice cream", "cat"], ["Two DOGS, and ice  cream.", "Cream ice in a catalogue"])
    assert concepts.present.tolist() == [[True, True, False], [False, False, False]]


def test_the_weights_meet_the_conditions_of_their_optimum_and_none_is_negative():
    answers = panel(SHARED & ~PRESENT[:, 2])[0] == 1
    columns, weights, bias = fit_weights(PRESENT.astype(np.float32), answers, 0.01)
    errors = expit(PRESENT[:, columns] @ weights + bias) - answers
    gradient = (
        errors[answers] @ PRESENT[answers] / answers.sum() + errors[~answers] @ PRESENT[~answers] / (~answers).sum()
    ) / 2
    assert {*columns[:2]} == {0, 1} and 2 not in columns and (weights > 0).all()
    assert gradient[columns] == pytest.approx(-0.01, abs=2e-4) and gradient.min() > -0.0102


def test_rules_recover_an_or_of_ands_through_noise():
    answers = panel(PRESENT[:, 3] | (PRESENT[:, 4] & PRESENT[:, 5]))[0] == 1
    assert [sorted(rule) for rule in fit_rules(PRESENT.astype(np.float32), answers, 0.01, 0.015).rules] == [[3], [4, 5]]


def test_those_who_differ_are_named_and_do_not_drag_the_others_along(tmp_path):
    result = audited(panel(SHARED | PRESENT[:, 7] | PRESENT[:, 8], PRESENT[:, 0], SHARED, SHARED, SHARED))
    assert [sorted(person) for person in found(result)] == [[("w7", True), ("w8", True)], [("w1", False)], [], [], []]
    assert [person.in_panel for person in result.annotators] == [False, False, True, True, True]
    assert result.by_chance == 0 and result.annotators[2].rules_accuracy > 0.9
    difference = result.annotators[1].differences[0]
    assert PRESENT[list(difference.examples), 1].all() and difference.low < -0.75 < difference.high
    result.save(tmp_path)
    assert PoliciesResult.load(tmp_path) == result


def test_two_annotators_with_unrelated_policies_differ():
    assert found(audited(panel(PRESENT[:, 3], PRESENT[:, 4]), reference=np.array([True, False])))[0] == []
    assert ("w4", True) in found(audited(panel(PRESENT[:, 3], PRESENT[:, 4])))[1]


def test_a_crowd_with_three_answers_an_item_is_compared():
    answers = panel(SHARED | PRESENT[:, 7], *[SHARED] * 5)
    answers[np.random.default_rng(0).random(answers.shape).argsort(axis=0) >= 3] = np.nan
    assert found(audited(answers)) == [[("w7", True)], [], [], [], [], []]


@pytest.mark.slow
def test_careless_annotators_are_seldom_flagged_and_it_takes_the_test_against_noise():
    flagged = {True: [], False: []}
    for case in range(90):
        rng = np.random.default_rng(case)
        answers, split = noise_panel(PRESENT, case, rng), Split.of(CONCEPTS, np.arange(ITEMS), 0.4, rng)
        for noise, flags in flagged.items():
            flags += [bool(row.differences) for row in compare_all(answers, split, SETTINGS, noise=noise)[0]]
    assert np.mean(flagged[True]) <= 0.02 and np.mean(flagged[False]) > 0.08


def test_a_difference_on_the_fitting_items_alone_is_not_reported():
    fit = np.isin(
        np.arange(ITEMS), Split.of(CONCEPTS, np.arange(ITEMS), SETTINGS.held_out, np.random.default_rng(0)).fit
    )
    result = audited(panel(SHARED | (PRESENT[:, 7] & fit), SHARED, SHARED))
    assert ("w7",) in result.annotators[0].rules and found(result) == [[], [], []]


def test_copies_stay_on_one_side_and_are_held_out_once():
    groups = np.arange(ITEMS) // 4
    split = Split.of(CONCEPTS, groups, 0.4, np.random.default_rng(0))
    assert len({*groups[split.held_out]}) == len(split.held_out) == 80
    assert {*groups[split.fit]} == {*groups} - {*groups[split.held_out]}


def test_too_few_items_or_one_answer_is_named_and_the_rest_still_runs():
    answers = np.vstack([panel(SHARED | PRESENT[:, 7], *[SHARED] * 5), np.ones(ITEMS)])
    answers[3, 20:], answers[4, 60:], answers[5, 1:] = np.nan, np.nan, np.nan
    result = audited(answers)
    assert [person.verdict for person in result.annotators] == [
        "differs",
        *["nothing_found"] * 2,
        *["inconclusive"] * 4,
    ]
    for message in (
        "person 3: too few items that",
        "person 4: too few items to rule out",
        "person 5: at most one item",
        "person 6: the same answer to every item",
    ):
        assert message in result.summary()


@pytest.mark.parametrize("clear", [0, 1])
def test_of_two_words_that_fit_alike_the_one_that_the_items_show_names_the_difference(clear):
    rng = np.random.default_rng(0)
    words = rng.standard_normal((20, 200))
    # Both words move with the attribute, but one of them matches every item poorly.
    words[1] = words[0]
    items = rng.standard_normal((ITEMS, 200)) + 0.5 * np.outer(PRESENT[:, 2], words[0])
    words, items = np.c_[words, -100.0 * (np.arange(20) == 1 - clear)], np.c_[items, np.ones(ITEMS)]
    concepts = Concepts.embedded([f"w{number}" for number in range(20)], words, items, "shares")
    answers = panel(SHARED | PRESENT[:, 2], SHARED, SHARED, SHARED)
    comparisons, _ = compare_all(answers, Split.of(concepts, np.arange(ITEMS), 0.4, rng), SETTINGS)
    first = comparisons[0].differences[0]
    assert (first.word, first.other_words) == (f"w{clear}", (f"w{1 - clear}",))
