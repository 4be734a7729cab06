import numpy as np
import pytest
from samples import leakage_arrays
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from visaudit.errors import InputError
from visaudit.leakage.concepts import usable_concepts
from visaudit.leakage.emergence import auc_by_stage
from visaudit.leakage.problem import LeakageProblem
from visaudit.leakage.soft_scores import known_cases, soft_score_test
from visaudit.leakage.static import static_leakage


def test_static_leakage_agrees_with_the_protocol_written_in_scikit_learn():
    arrays = leakage_arrays(0)
    features, soft, labels, train = (arrays[name] for name in ("features", "concept_scores", "labels", "train"))
    hard = (soft > 0.5).astype(float)
    residual = features - LinearRegression().fit(hard[train], features[train]).predict(hard)
    expected = {
        name: make_pipeline(StandardScaler(), LogisticRegression(tol=1e-9, max_iter=5000))
        .fit(inputs[train], labels[train])
        .score(inputs[~train], labels[~train])
        for name, inputs in {"full": features, "soft": soft, "hard": hard, "residual": residual}.items()
    }
    result = static_leakage(LeakageProblem.checked(**arrays), seed=0)
    assert {name: estimate.value for name, estimate in result.accuracy.items()} == pytest.approx(expected, abs=0.004)
    assert result.score.value == pytest.approx((expected["residual"] - 1 / 8) / (expected["full"] - 1 / 8), abs=0.005)
    assert result.score.interval[0] < result.score.value < result.score.interval[1]


def test_real_concepts_remove_their_bits_and_the_controls_remove_nothing():
    result = static_leakage(LeakageProblem.checked(**leakage_arrays(1)), seed=0)
    assert result.score.value == pytest.approx(1 / 7, abs=0.06)  # One bit of three is left: 2/8 against 1/8.
    assert min(control.value for control in result.controls.values()) > 0.95


def test_features_that_are_only_the_concepts_leave_nothing_to_decode():
    arrays = leakage_arrays(2)
    arrays["features"] = (arrays["concept_scores"] > 0.5) @ np.random.default_rng(0).standard_normal((4, 10))
    assert static_leakage(LeakageProblem.checked(**arrays), seed=0).accuracy["residual"].value < 0.17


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


def test_features_that_only_match_the_commonest_class_are_not_called_informative():
    arrays = leakage_arrays(0)
    assert static_leakage(LeakageProblem.checked(**arrays), seed=0).informative
    arrays["labels"] = np.random.default_rng(0).random(1200) < 0.1
    assert not static_leakage(LeakageProblem.checked(**arrays), seed=0).informative


def test_labels_may_be_names_or_any_integers():
    arrays = leakage_arrays(0)
    for labels in (arrays["labels"] * 10 - 5, np.array(list("abcdefgh"))[arrays["labels"]]):
        assert (LeakageProblem.checked(**arrays | {"labels": labels}).labels == arrays["labels"]).all()


@pytest.mark.parametrize(
    ("name", "spoil", "message"),
    [
        ("concept_scores", lambda values: values * 9 - 4, "Apply a sigmoid"),
        ("features", lambda values: np.where(values > 1, np.nan, values), "NaN or infinite"),
        ("labels", lambda values: values[1:], r"'labels' has shape \(1199,\)"),
        ("labels", lambda values: np.where(np.arange(1200) == 1, 99, values), "class '99' has no training rows"),
        ("concept_labels", lambda values: values * 2, "only 0 and 1"),
        ("train", np.ones_like, "same in every row"),
    ],
)
def test_bad_arrays_are_refused_by_name(name, spoil, message):
    arrays = leakage_arrays(0)
    with pytest.raises(InputError, match=message):
        LeakageProblem.checked(**arrays | {name: spoil(arrays[name])})


def test_a_concept_emerges_at_the_stage_that_holds_it():
    rng = np.random.default_rng(0)
    concepts, noise = rng.random((600, 2)) < 0.3, rng.standard_normal((600, 5))
    stages = [noise, np.column_stack([noise, concepts[:, 0]])]
    aucs = auc_by_stage(stages, concepts, np.arange(600) < 300, c=1.0)
    np.testing.assert_allclose(aucs, [[0.5, 0.5], [1, 0.5]], atol=0.09)


def test_rare_and_constant_concepts_are_left_out():
    train = np.arange(8) < 5
    columns = [[1, 1, 0, 0, 0, 1, 0, 0], [1, 0, 0, 0, 0, 1, 0, 0], [1, 1, 0, 0, 0, 0, 0, 0], [1] * 8]
    assert usable_concepts(np.array(columns, dtype=bool).T, train, 0.3).tolist() == [True, False, False, False]
