import numpy as np
import pytest
import torch
from concept_erasure import LeaceEraser
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit, softmax
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import roc_auc_score
from sklearn.preprocessing import StandardScaler

from visaudit.stats import design, newton
from visaudit.stats.measures import auc, correlations
from visaudit.stats.probes import fit_concept_probes, fit_label_probe
from visaudit.stats.regression import fit_affine, fit_leace

seeds, widths, penalties = st.integers(0, 1000), st.sampled_from([3, 20, 120]), st.sampled_from([0.01, 1.0, 30.0])


def correlated(rng, width):
    return rng.standard_normal((90, 4)) @ rng.standard_normal((4, width)) + 0.3 * rng.standard_normal((90, width)) + 5


def converged(features, targets, c):
    scaled = StandardScaler().fit_transform(features)
    return (
        LogisticRegression(C=c, tol=1e-10, solver="newton-cg", max_iter=1000).fit(scaled, targets).predict_proba(scaled)
    )


@pytest.mark.slow
@given(seeds, widths, penalties)
def test_concept_probes_agree_with_scikit_learn(seed, width, c):
    rng = np.random.default_rng(seed)
    features = correlated(rng, width)
    separable, rare = features[:, 0] > np.median(features[:, 0]), np.arange(90) == 7
    concepts = np.column_stack([separable, rare, np.arange(90) % 2 == 0])
    ours = 1 / (1 + np.exp(-fit_concept_probes(features, concepts, c).logits(features)))
    for column in range(3):
        np.testing.assert_allclose(ours[:, column], converged(features, concepts[:, column], c)[:, 1], atol=2e-3)


@given(seeds, widths, penalties)
def test_label_probe_agrees_with_scikit_learn(seed, width, c):
    features = correlated(np.random.default_rng(seed), width)
    labels = np.argsort(np.argsort(features[:, 0] + features[:, 1])) // 20
    ours = softmax(fit_label_probe(features, labels, c).logits(features), axis=1)
    np.testing.assert_allclose(ours, converged(features, labels, c), atol=2e-3)


def test_many_rows_start_from_a_subsample_which_saves_passes_and_changes_no_answer(monkeypatch):
    rng, passes = np.random.default_rng(0), []
    labels = np.append(np.arange(10_000) % 40, 40)  # The last class has a single row.
    features = 1.5 * rng.standard_normal((41, 16))[labels] + rng.standard_normal((len(labels), 16))
    gather = design.Design.gather
    monkeypatch.setattr(design, "has_fast_bfloat16", lambda device: False)  # So that machines count alike.
    monkeypatch.setattr(design.Design, "gather", lambda d, *a, **k: passes.append(d.rows) or gather(d, *a, **k))

    def fit():
        passes.clear()
        return softmax(fit_label_probe(features, labels).logits(features), axis=1), sum(passes)

    warm, warm_rows = fit()
    monkeypatch.setattr(newton, "_MANY_ROWS", np.inf)
    cold, cold_rows = fit()
    np.testing.assert_allclose(warm, converged(features, labels, 1.0), atol=2e-3)
    np.testing.assert_allclose(warm, cold, atol=2e-3)
    assert warm_rows < cold_rows


def test_constant_features_give_the_base_rates():
    logits = fit_label_probe(np.full((10, 3), 0.1), np.array([0] * 7 + [1] * 3)).logits(np.ones((1, 3)))
    np.testing.assert_allclose(softmax(logits), [[0.7, 0.3]], atol=1e-4)


@given(seeds)
def test_auc_agrees_with_scikit_learn_when_scores_tie(seed):
    rng = np.random.default_rng(seed)
    scores, truth = rng.integers(4, size=(50, 3)).astype(float), rng.random((50, 3)) < 0.4
    np.testing.assert_allclose(auc(scores, truth), roc_auc_score(truth, scores, average=None))


def test_correlations_agree_with_numpy_and_are_zero_for_a_constant():
    first, second = np.random.default_rng(0).standard_normal((2, 30))
    measured = correlations(np.column_stack([first, np.ones(30)]), second)
    assert measured == pytest.approx([np.corrcoef(first, second)[0, 1], 0])


@given(seeds, widths)
def test_affine_fit_agrees_with_ridge_regression(seed, width):
    rng = np.random.default_rng(seed)
    inputs, outputs = correlated(rng, width), rng.standard_normal((90, 2))
    reference = Ridge(alpha=0.01 * 90 * inputs.var(axis=0).mean()).fit(inputs, outputs)
    np.testing.assert_allclose(fit_affine(inputs, outputs, 0.01)(inputs), reference.predict(inputs), atol=1e-8)


@pytest.mark.parametrize("bfloat16", [False, True])
def test_the_tuned_products_reach_the_same_solution(monkeypatch, bfloat16):
    monkeypatch.setattr(design, "has_fast_bfloat16", lambda device: bfloat16)
    rng = np.random.default_rng(0)
    factors = rng.standard_normal((700, 10))
    features = np.maximum(factors @ rng.standard_normal((10, 90)) + rng.standard_normal((700, 90)), 0)
    concepts, labels = factors[:, :3] > [0, 1, 2.2], factors[:, :4].argmax(axis=1)
    ours = expit(fit_concept_probes(features, concepts).logits(features))
    for column in range(3):
        np.testing.assert_allclose(ours[:, column], converged(features, concepts[:, column], 1.0)[:, 1], atol=2e-3)
    ours = softmax(fit_label_probe(features, labels).logits(features), axis=1)
    np.testing.assert_allclose(ours, converged(features, labels, 1.0), atol=2e-3)


@given(seeds, widths)
def test_leace_agrees_with_the_authors_library(seed, width):
    rng = np.random.default_rng(seed)
    features = correlated(rng, min(width, 60))
    concepts = (features[:, :2] + rng.standard_normal((90, 2)) > 5) * 1.0
    textbook = {"shrinkage": False, "constrain_cov_trace": False, "svd_tol": 1e-9}
    expected = LeaceEraser.fit(torch.tensor(features), torch.tensor(concepts), **textbook)(torch.tensor(features + 1))
    np.testing.assert_allclose(fit_leace(features, concepts)(features + 1), expected, atol=1e-6)
