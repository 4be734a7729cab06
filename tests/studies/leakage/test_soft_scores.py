from dataclasses import replace

import numpy as np
import pytest
from samples import leakage_arrays
from scipy.special import expit

from visaudit.studies.leakage.method.planted import known_cases, planted_case, planted_verdicts
from visaudit.studies.leakage.method.problem import LeakageProblem
from visaudit.studies.leakage.method.soft_scores import soft_score_test
from visaudit.studies.leakage.settings import ValidationSettings


@pytest.mark.slow
def test_leaking_scores_are_flagged_and_noisy_copies_are_not():
    def flagged(leak):
        return sum(soft_score_test(LeakageProblem.checked(**leakage_arrays(s, leak=leak))).leak for s in range(20))

    assert flagged(2.0) == 20
    assert flagged(0.0) <= 1


def test_known_cases_round_to_the_true_concepts_and_get_their_verdicts():
    problem = LeakageProblem.checked(**leakage_arrays(3))
    cases = known_cases(problem, seed=0)
    assert all(((case.concept_scores > 0.5) == problem.concept_labels).all() for case in cases.values())
    assert {name: soft_score_test(case).leak for name, case in cases.items()} == {
        "noisy copies": False,
        "planted leak": True,
    }


def test_there_is_no_verdict_where_the_concepts_decide_the_label():
    arrays = leakage_arrays(0, leak=2.0)
    assert soft_score_test(LeakageProblem.checked(**arrays | {"labels": arrays["labels"] % 4})).leak is None


def test_a_leak_in_the_confidence_is_flagged():
    arrays = leakage_arrays(0)
    arrays["concept_scores"] = np.abs(arrays["concept_labels"] - 0.02 - 0.3 * (arrays["labels"][:, None] >> 2))
    assert soft_score_test(LeakageProblem.checked(**arrays)).leak


@pytest.mark.parametrize(("noise", "verdict"), [(0.1, False), (0.0, None)])
def test_scores_that_only_combine_the_true_concepts_do_not_leak(noise, verdict):
    arrays = leakage_arrays(0)
    first, second = arrays["concept_labels"].T[:2]
    arrays["labels"] = first ^ second ^ (np.random.default_rng(0).random(1200) < noise)
    arrays["concept_scores"][:, 3] = first * second
    assert soft_score_test(LeakageProblem.checked(**arrays)).leak is verdict


@pytest.mark.slow
def test_planted_leaks_of_five_points_are_found_and_noisy_copies_are_cleared():
    verdicts = list(planted_verdicts(ValidationSettings(cases=100, gains=(0, 5)), seed=1))
    flagged = {points: sum(test.leak is True for gain, test in verdicts if gain == points) for points in (0, 5)}
    assert flagged[0] <= 4 and flagged[5] >= 90


@pytest.mark.parametrize("gain", [0, 0.05])
def test_a_planted_case_adds_what_it_says(gain):
    gains = []
    for seed in range(10):
        case = planted_case(gain, 200, 5000, np.random.default_rng(seed))
        alone, both = ((logits.argmax(1) == case.problem.labels).mean() for logits in case[1:])
        gains.append(both - alone)
    assert np.mean(gains) == pytest.approx(gain, abs=0.004)


@pytest.mark.slow
def test_scores_that_are_surer_on_the_training_rows_do_not_leak_for_that():
    def flagged(seed):
        problem = planted_case(0, 1000, 1000, np.random.default_rng(seed)).problem
        sure = (problem.concept_scores + 9 * problem.concept_labels) / 10
        scores = np.where(problem.train[:, None], sure, problem.concept_scores)
        return soft_score_test(replace(problem, concept_scores=scores)).leak

    assert sum(map(flagged, range(20))) <= 1


def test_scores_that_are_the_true_concepts_add_nothing():
    arrays = leakage_arrays(0)
    test = soft_score_test(LeakageProblem.checked(**arrays | {"concept_scores": arrays["concept_labels"]}))
    assert (test.leak, test.accuracy_true) == (False, test.accuracy_with_scores)


def independent_concepts(seed, concepts=16):
    rng = np.random.default_rng(seed)
    return rng, rng.random((2500, concepts)) < 0.5, rng.standard_normal((2500, concepts))


def verdict_on(truth, errors, labels):
    scores = expit(4 * truth - 2 + errors)
    return soft_score_test(LeakageProblem.checked(scores, scores, truth, labels, np.arange(2500) < 1500)).leak


@pytest.mark.slow
@pytest.mark.parametrize("concepts", [16, 60])
def test_cross_talk_between_scores_is_no_leak_where_the_label_combines_concepts(concepts):
    def flagged(seed):
        rng, truth, errors = independent_concepts(seed, concepts)
        labels = (truth[:, 0] & truth[:, 1] | truth[:, 2] & truth[:, 3]) ^ (rng.random(2500) < 0.1)
        return verdict_on(truth, errors + np.roll(truth, 1, axis=1) - 0.5, labels)

    assert sum(map(flagged, range(10))) <= 1


def test_a_rule_of_pairs_counts_as_deciding_the_label_and_rarity_does_not():
    rng, truth, errors = independent_concepts(0)
    assert verdict_on(truth, errors, truth[:, 0] ^ truth[:, 1]) is None
    assert verdict_on(truth, errors, rng.random(2500) < 0.006) is False


def test_a_leak_is_flagged_when_the_training_rows_are_memorised():
    rng, truth, errors = independent_concepts(0)
    labels = rng.random(2500) < 0.5
    assert verdict_on(truth, (errors + 0.2 * labels[:, None]) * (np.arange(2500) >= 1500)[:, None], labels)


def test_leaks_that_shift_no_mean_are_flagged():
    rng, truth, errors = independent_concepts(0)
    labels = rng.random(2500) < 0.5
    assert verdict_on(truth, errors * (1 + 0.3 * labels[:, None]), labels)
    assert verdict_on(truth, errors, truth[:, 0] ^ (errors[:, 1] > 0))
