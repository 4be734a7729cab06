import numpy as np
import pytest
import torch
from concept_erasure import LeaceEraser
from samples import leakage_arrays
from scipy.special import expit, logit
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from visaudit.studies.leakage.method.problem import LeakageProblem
from visaudit.studies.leakage.method.residuals import concept_signal, remove
from visaudit.studies.leakage.method.results import find_crossover
from visaudit.studies.leakage.method.static import static_leakage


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


def test_features_that_only_match_the_commonest_class_are_not_called_informative():
    arrays = leakage_arrays(0)
    assert static_leakage(LeakageProblem.checked(**arrays), seed=0).informative
    arrays["labels"] = np.random.default_rng(0).random(1200) < 0.1
    assert not static_leakage(LeakageProblem.checked(**arrays), seed=0).informative


def accuracy_of(inputs, arrays):
    labels, train = arrays["labels"], arrays["train"]
    model = make_pipeline(StandardScaler(), LogisticRegression(tol=1e-9, max_iter=5000))
    return model.fit(inputs[train], labels[train]).score(inputs[~train], labels[~train])


def test_the_comparisons_agree_with_other_libraries():
    arrays = leakage_arrays(4)
    rng, train, features = np.random.default_rng(0), arrays["train"], arrays["features"]
    arrays["concept_scores"] = expit(logit(arrays["concept_scores"]) + 4 * rng.standard_normal((1200, 4)))
    hard, true = (arrays["concept_scores"] > 0.5) * 1.0, arrays["concept_labels"] * 1.0
    standard = np.eye(8)[arrays["labels"]] + 0.5 * rng.standard_normal((1200, 8))

    def without(signal, values):
        return values - LinearRegression().fit(signal[train], values[train]).predict(signal)

    def score(after, before):
        return (accuracy_of(after, arrays) - 1 / 8) / (accuracy_of(before, arrays) - 1 / 8)

    textbook = {"shrinkage": False, "constrain_cov_trace": False, "svd_tol": 1e-9}
    eraser = LeaceEraser.fit(torch.tensor(features[train]), torch.tensor(hard[train]), **textbook)
    expected = {
        "leace": score(eraser(torch.tensor(features)).numpy(), features),
        "true_concepts": score(without(true, features), features),
        "standard_backbone": score(without(hard, standard), standard),
        "soft": score(without(arrays["concept_scores"], features), features),
        "logits": score(without(logit(arrays["concept_scores"].clip(1e-7, 1 - 1e-7)), features), features),
    }
    result = static_leakage(LeakageProblem.checked(**arrays, standard_features=standard), 0, "hard", ["soft", "logits"])
    found = result.comparisons | result.by_removal
    assert {name: found[name].value for name in expected} == pytest.approx(expected, abs=0.011)
    assert result.ceiling.value == pytest.approx(accuracy_of(true, arrays), abs=0.004)
    assert result.soft_gap.value == pytest.approx(result.accuracy["soft"].value - result.accuracy["hard"].value)


def test_removing_the_probes_span_leaves_nothing_along_their_weights():
    problem = LeakageProblem.checked(**leakage_arrays(0))
    residual = remove(problem, problem.features, concept_signal(problem, "probe_span"), "probe_span")
    scaled = StandardScaler().fit_transform(problem.features[problem.train])
    for concept in problem.concept_labels[problem.train].T:
        weights = LogisticRegression(tol=1e-9, max_iter=5000).fit(scaled, concept).coef_[0]
        assert np.abs(residual.features @ weights).max() < 0.01 * np.abs(scaled @ weights).max()
    assert residual.rank == 4


def test_the_interval_is_that_of_resampling_the_rows():
    arrays = leakage_arrays(5)
    arrays["features"] += 3 * np.random.default_rng(0).standard_normal((1200, 24))
    problem = LeakageProblem.checked(**arrays)
    residual = remove(problem, problem.features, concept_signal(problem, "hard"), "hard").features
    rows = np.random.default_rng(1).integers(600, size=(10_000, 600))
    after, before = (problem.held_out_correct(values)[rows].mean(1) - 1 / 8 for values in (residual, problem.features))
    assert static_leakage(problem, 0).score.interval == pytest.approx(
        np.quantile(after / before, [0.025, 0.975]), abs=0.006
    )


@pytest.mark.parametrize(
    ("residual", "expected"),
    [
        ([0.4, 0.6, 0.7], ("crosses", 4, None)),
        ([0.4, 0.6, 0.4], ("crosses", 4, 6)),
        ([0.4, 0.5, 0.5], ("never ahead", None, None)),
        ([0.6, 0.6, 0.6], ("ahead from the start", 2, None)),
    ],
)
def test_the_crossover_is_the_first_epoch_with_the_residual_ahead(residual, expected):
    assert find_crossover([2, 4, 6], [0.5] * 3, residual) == expected
