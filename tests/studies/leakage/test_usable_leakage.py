from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from samples import leakage_arrays
from scipy.special import expit, logit
from sklearn.feature_selection import mutual_info_classif, mutual_info_regression
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import mutual_info_score, normalized_mutual_info_score, roc_auc_score
from sklearn.neural_network import MLPClassifier

from visaudit.studies.leakage.method.impurity import Impurity
from visaudit.studies.leakage.method.label_head import examine_head
from visaudit.studies.leakage.method.planted import planted_case
from visaudit.studies.leakage.method.problem import LeakageProblem
from visaudit.studies.leakage.method.purity import concepts_task_leakage, interconcept_leakage, purity_measures
from visaudit.studies.leakage.method.scramble import LeakFreeSampler, scrambled


def with_head(problem, takes="probabilities"):
    inputs = {
        "probabilities": problem.concept_scores,
        "logits": logit(problem.concept_scores),
        "binary": problem.concept_scores > 0.5,
    }[takes]
    fitted = LogisticRegression(C=100, max_iter=2000).fit(inputs[problem.train], problem.labels[problem.train])
    arrays = (problem.features, problem.concept_scores, problem.concept_labels, problem.labels, problem.train)
    return LeakageProblem.checked(
        *arrays, head_weight=fitted.coef_, head_bias=fitted.intercept_, head_input=takes
    ), fitted


@given(st.integers(0, 1000))
def test_shuffles_keep_each_sides_scores_and_move_them(seed):
    rng = np.random.default_rng(seed)
    scores, sides = rng.random((60, 3)), rng.random((60, 3)) < 0.4
    for result in (scrambled(scores, sides, rng), LeakFreeSampler(scores, sides).draw(rng)):
        np.testing.assert_array_equal(np.sort(result + sides, axis=0), np.sort(scores + sides, axis=0))
        assert (result != scores).mean() > 0.7


def test_scrambling_hurts_a_head_that_uses_a_leak_and_spares_a_binary_one():
    leaky = LeakageProblem.checked(**leakage_arrays(0, leak=2.0))
    soft, binary = (with_head(leaky, takes)[0] for takes in ("logits", "binary"))
    drops = examine_head(soft, soft.head, 0).drops
    assert len(drops) == 3 and all(drop.value > 0.3 and drop.p_value < 1e-6 for drop in drops.values())
    assert all(abs(drop.value) < 0.005 for drop in examine_head(binary, binary.head, 0).drops.values())


@pytest.mark.parametrize("takes", ["probabilities", "logits"])
def test_only_leak_free_copies_clear_a_head_that_cancels_shared_errors(takes):
    rng, problem = np.random.default_rng(0), planted_case(0, 2000, 2000, np.random.default_rng(2)).problem
    truth = problem.concept_labels
    errors = rng.standard_normal(truth.shape) + 1.5 * rng.standard_normal((4000, 1)) + 0.5 * np.roll(truth, 1, axis=1)
    problem, _ = with_head(replace(problem, concept_scores=expit(2 * truth - 1 + errors)), takes)
    drops = examine_head(problem, problem.head, 0).drops
    assert drops["within_side"].p_value < 1e-4 and drops["leak_free"].p_value > 0.01


@pytest.mark.parametrize("takes", ["probabilities", "logits"])
def test_interventions_run_from_the_heads_own_accuracy_to_its_accuracy_on_the_truth(takes):
    problem, fitted = with_head(planted_case(0.05, 600, 600, np.random.default_rng(0)).problem, takes)
    held, truth, given_to_it = ~problem.train, problem.concept_labels * 1.0, problem.concept_scores
    if takes == "logits":
        given_to_it = logit(given_to_it)
        low, high = np.percentile(given_to_it[problem.train], [5, 95], axis=0)
        truth = low + truth * (high - low)
    curve = examine_head(problem, problem.head, 0).interventions
    expected = [fitted.score(inputs[held], problem.labels[held]) for inputs in (given_to_it, truth)]
    assert ([curve[0], curve[-1]], len(curve)) == (pytest.approx(expected, abs=0.004), truth.shape[1] + 1)


def test_a_side_channel_is_scrambled_too():
    arrays = leakage_arrays(0)
    problem = LeakageProblem.checked(**arrays, head_weight=np.zeros((8, 4)), head_bias=np.eye(8)[arrays["labels"]])
    assert examine_head(problem, problem.head, 0).drops["side_channel"].value == pytest.approx(7 / 8, abs=0.02)


def test_ctl_and_icl_agree_with_scikit_learns_estimators():
    arrays, rng = leakage_arrays(0, rows=500, leak=3.0), np.random.default_rng(0)
    scores, truth, labels = arrays["concept_scores"], arrays["concept_labels"] > 0, arrays["labels"]
    known = np.array([mutual_info_score(column, labels) for column in truth.T])
    ctl = np.maximum(mutual_info_classif(scores, labels, random_state=0) - known, 0).mean()
    assert concepts_task_leakage(scores, truth, labels, rng) == pytest.approx(
        ctl / mutual_info_score(labels, labels), abs=1e-4
    )

    def shared(first, second):
        return mutual_info_regression(scores[:, [first]], scores[:, second], random_state=0)[0]

    def by_counts(columns, first, second):
        return normalized_mutual_info_score(columns[:, first], columns[:, second], average_method="geometric")

    pairs = list(zip(*np.triu_indices(4, 1), strict=True))
    icl = np.mean(
        [max(0, shared(i, j) / np.sqrt(shared(i, i) * shared(j, j)) - by_counts(truth, i, j)) for i, j in pairs]
    )
    assert interconcept_leakage(scores, truth, 1000, rng) == pytest.approx(icl, rel=0.01)

    hard = np.column_stack([truth[:, :3], truth[:, 0]])
    icl = np.mean([max(0, by_counts(hard, *pair) - by_counts(truth, *pair)) for pair in pairs])
    assert interconcept_leakage(hard * 1.0, truth, 1000, rng) == pytest.approx(icl)
    assert concepts_task_leakage(truth * 1.0, truth, labels, rng) == 0


def test_impurity_is_nil_for_the_truth_and_sees_one_concept_hidden_in_another():
    rng = np.random.default_rng(0)
    truth = rng.random((3000, 3)) < 0.5
    impurity, hidden = Impurity(truth, seed=0), np.abs(truth - 0.02 * rng.random(truth.shape))
    hidden[:, 0] = np.abs(truth[:, 0] - 0.05 * rng.random(3000) - 0.3 * truth[:, 1])
    assert impurity.oracle(truth * 1.0) == 0
    assert impurity.niche(truth * 1.0) == pytest.approx(0.475, abs=0.02)  # One half, over a range of 0.95.
    reference = MLPClassifier((32,), learning_rate_init=0.02, random_state=0).fit(hidden[:2400, :1], truth[:2400, 1])
    reachable = roc_auc_score(truth[2400:, 1], reference.predict_proba(hidden[2400:, :1])[:, 1])
    assert impurity.purity(hidden)[0, 1] == pytest.approx(reachable, abs=0.03)
    assert impurity.oracle(hidden) == pytest.approx(2 * (reachable - 0.5) / 3, abs=0.04)


def test_niche_impurity_sees_concepts_in_scores_that_do_not_correlate_with_them():
    truth = np.random.default_rng(0).random((3000, 2)) < 0.5
    # Each score is middling where the other concept is present, and at either extreme where it is not.
    scores = np.where(truth[:, ::-1], 0.5, np.random.default_rng(1).integers(2, size=truth.shape))
    assert Impurity(truth, seed=0).niche(scores) > 0.85


@pytest.mark.slow
def test_the_measures_stand_out_from_their_controls_only_where_scores_are_impure():
    rng = np.random.default_rng(0)
    truth = rng.random((4000, 4)) < 0.5
    arrays = {
        "features": truth,
        "concept_labels": truth,
        "labels": truth @ [1, 2, 4, 8],
        "train": np.arange(4000) < 500,
    }
    pure = 0.6 * truth + 0.1 * rng.random(truth.shape)
    for scores, impure in ((pure, False), (pure + 0.3 * np.roll(truth, 1, axis=1), True)):
        measures = purity_measures(LeakageProblem.checked(**arrays, concept_scores=scores), 1000, seed=0)
        excess = {name: value - control for name, (value, control) in measures.items()}
        assert [excess[name] > 0.03 for name in ("ctl", "icl", "oracle_impurity")] == [impure] * 3
