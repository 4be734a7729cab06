import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score, roc_auc_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from visaudit.studies.leakage.method.probing import concept_cka, probe_stage


def related_concepts(rng, rows=400, concepts=30):
    factors, loadings = rng.standard_normal((rows, 3)), rng.standard_normal((3, concepts))
    return factors, loadings, factors @ loadings + rng.standard_normal((rows, concepts)) > 0.5


def test_a_stages_auc_and_f1_agree_with_scikit_learn():
    factors, _, concepts = related_concepts(np.random.default_rng(0), concepts=4)
    train = np.arange(400) < 200
    read = probe_stage(factors, concepts, train, c=1.0)
    for column, truth in enumerate(concepts.T):
        model = make_pipeline(StandardScaler(), LogisticRegression(tol=1e-9)).fit(factors[train], truth[train])
        assert read.auc[column] == pytest.approx(
            roc_auc_score(truth[~train], model.decision_function(factors[~train])), abs=1e-3
        )
        assert read.f1[column] == pytest.approx(f1_score(truth[~train], model.predict(factors[~train])))


def test_cka_follows_its_formulas_and_finds_real_structure():
    rng = np.random.default_rng(0)
    _, loadings, concepts = related_concepts(rng)
    cosines, jaccard = 1 - cdist(loadings.T, loadings.T, "cosine"), 1 - cdist(concepts.T, concepts.T, "jaccard")

    def biased(first, second):
        centring = np.eye(30) - 1 / 30
        return np.trace(first @ centring @ second @ centring)

    def unbiased(first, second):
        first, second = first - np.eye(30), second - np.eye(30)
        return np.trace(first @ second) + first.sum() * second.sum() / (29 * 28) - 2 / 28 * (first @ second).sum()

    found = concept_cka(loadings, concepts, 100, rng)
    for form, hsic in (("published", biased), ("off_diagonal", unbiased)):
        expected = hsic(cosines, jaccard) / np.sqrt(hsic(cosines, cosines) * hsic(jaccard, jaccard))
        assert (found[form].value, found[form].p_value) == pytest.approx((expected, 1 / 101))


def test_random_weights_score_high_only_through_the_diagonal():
    rng = np.random.default_rng(0)
    runs = [concept_cka(rng.standard_normal((500, 30)), related_concepts(rng)[2], 39, rng) for _ in range(40)]
    assert min(run["published"].value for run in runs) > 0.5
    assert np.mean([run["off_diagonal"].value for run in runs]) == pytest.approx(0, abs=0.03)
    assert sum(run["off_diagonal"].p_value <= 0.05 for run in runs) <= 5
