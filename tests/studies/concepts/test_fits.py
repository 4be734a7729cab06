"""The fits, against scikit-learn."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.metrics import roc_auc_score

from visaudit.arrays import unit_rows
from visaudit.stats.sparse import largest_penalty, ridge_softmax, sparse_path
from visaudit.studies.concepts.method.linear import forward_order
from visaudit.studies.concepts.method.probe_set import C_GRID, fit_detectors

ROWS = 200


def problem(seed):
    rng = np.random.default_rng(seed)
    inputs = rng.random((ROWS, 8)) < rng.uniform(0.15, 0.7, 8)
    labels = ((inputs - 0.5) @ rng.normal(0, 1.5, (8, 3)) + rng.gumbel(size=(ROWS, 3))).argmax(axis=1)
    labels[:30] = np.arange(30) % 3
    return inputs, labels, labels[:, None] == np.arange(3)


@settings(max_examples=8)
@given(st.integers(0, 1000), st.booleans())
def test_the_sparse_path_is_scikit_learns_l1_regression(seed, separate):
    inputs, labels, targets = problem(seed)
    penalties = largest_penalty(inputs, targets) * np.array([1.01, 0.95, 0.4, 0.05])
    fits = list(sparse_path(inputs, targets, penalties, separate))
    assert not fits[0].weight.any() and fits[1].weight.any()
    for penalty, fit in zip(penalties[2:], fits[2:], strict=True):
        model = LogisticRegression(
            C=1 / (penalty * ROWS), l1_ratio=1, solver="saga", tol=1e-7, max_iter=5000, random_state=0
        )
        expected = np.vstack([model.fit(inputs, target).coef_ for target in (targets.T if separate else [labels])])
        assert fit.weight == pytest.approx(expected, abs=0.02)
        assert (fit.weight[expected == 0] == 0).mean() > 0.9 or (expected != 0).all()


def test_the_ridge_softmax_is_scikit_learns_with_a_penalty_for_each_input():
    inputs, labels, targets = problem(0)
    inputs, penalties = (inputs - inputs.mean(0)) / inputs.std(0), np.geomspace(0.002, 2, 8)
    scale = (2 * ROWS * penalties) ** -0.5
    expected = LogisticRegression(tol=1e-9).fit(inputs * scale, labels).coef_ * scale
    assert ridge_softmax(inputs, targets, penalties).weight == pytest.approx(expected, abs=0.01)


def test_the_forward_order_adds_the_column_that_helps_most_and_leaves_a_copy_to_the_end():
    inputs, _, targets = problem(1)
    expected = []

    def error(column):
        columns = inputs[:, [*expected, column]]
        return np.square(LinearRegression().fit(columns, targets).predict(columns) - targets).sum()

    for _ in range(8):
        expected.append(min(set(range(8)) - set(expected), key=error))
    assert forward_order(np.column_stack([inputs, inputs[:, expected[0]]]), targets, 9) == [*expected, 8]


def test_a_detector_is_the_regression_with_the_best_validation_auc():
    rng = np.random.default_rng(0)
    features = rng.standard_normal((300, 10)) * np.geomspace(3, 0.2, 10)
    concepts = features[:, [0, 7]] / features[:, [0, 7]].std(0) + rng.normal(0, 0.7, (300, 2)) > 0.3
    found = fit_detectors(features, concepts, np.arange(200), np.arange(200, 300))
    scaled = features / np.sqrt(features[:200].var(axis=0).mean())
    for column, truth in enumerate(concepts.T):
        models = [LogisticRegression(C=c, tol=1e-8).fit(scaled[:200], truth[:200]) for c in C_GRID]
        best = max(models, key=lambda model: roc_auc_score(truth[200:], model.decision_function(scaled[200:])))
        assert found.vectors[column] == pytest.approx(unit_rows(best.coef_[0]), abs=0.01)
        assert found.logits[:, column] == pytest.approx(best.decision_function(scaled), abs=0.02)
