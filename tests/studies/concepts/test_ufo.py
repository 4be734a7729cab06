import itertools

import numpy as np
import pytest
from sklearn.linear_model import LinearRegression

from visaudit.studies.concepts.method.ufo import VARIANTS, ufo
from visaudit.studies.concepts.method.ufo_selection import TrainingRows, select
from visaudit.studies.concepts.settings import ConceptsSettings


def sample_of(encoded, logits):
    logits = logits - logits.mean(axis=1, keepdims=True)
    return TrainingRows(encoded, logits, logits == logits.max(axis=1, keepdims=True))


@pytest.mark.parametrize("faithfulness", ["somewhat", "least"])
@pytest.mark.parametrize("seed", range(3))
def test_the_budget_goes_to_the_best_subset_of_an_exhaustive_search(seed, faithfulness):
    rng = np.random.default_rng(seed)
    encoded = rng.standard_normal((500, 7)) + 0.5 * rng.standard_normal((500, 1))
    weights = (
        np.array([np.roll([1, -1, 0, 0], place) for place in range(7)]) * rng.permutation([2] * 3 + [0.3] * 4)[:, None]
    )
    sample = sample_of(encoded, encoded @ weights + rng.normal(0, 0.3, (500, 4)))
    fits = {
        subset: LinearRegression().fit(encoded[:, subset], sample.logits)
        for subset in itertools.combinations(range(7), 3)
    }
    best = min(fits, key=lambda subset: np.square(fits[subset].predict(encoded[:, subset]) - sample.logits).sum())
    found = select(sample, faithfulness, 3, np.zeros(7))
    assert tuple(found.concepts) == tuple(np.flatnonzero(found.fit.weight.any(axis=0))) == best
    if faithfulness == "somewhat":
        assert found.fit.weight[:, best] == pytest.approx(fits[best].coef_, abs=0.05)


@pytest.mark.parametrize("easier", [0, 1])
def test_of_two_equally_useful_concepts_the_easier_to_detect_is_chosen(easier):
    concept = np.random.default_rng(0).standard_normal((200, 1))
    costs = 0.01 * (np.arange(2) != easier)
    assert select(sample_of(concept * [1, 1], concept * [1, -1]), "somewhat", 1, costs).concepts.tolist() == [easier]


def test_understandability_costs_faithfulness_when_labels_are_coarser_than_the_features(make_arrays, probe_set):
    strengths = np.random.default_rng(1).standard_normal((400, 8))
    probes = probe_set(make_arrays(factors=strengths) | {"concept_labels": strengths > 0})
    found = ufo(probes, probes.task, {}, ConceptsSettings(budget=4, ufo_runs=2), 0)
    error = {str(variant): found.measures[f"ufo_{variant}_mse"].value for variant in VARIANTS}
    assert len(error) == 6 and error["somewhat_labels"] > error["somewhat_probabilities"] > error["somewhat_logits"]
    assert all(
        error[f"least_{encoding}"] > error[f"somewhat_{encoding}"] for encoding in ("labels", "probabilities", "logits")
    )
    # The sign of a normal variable explains 2/π of its variance.
    assert error["somewhat_labels"] / found.measures["ufo_logit_variance"].value == pytest.approx(
        1 - 2 / np.pi, abs=0.05
    )
    assert {row["concept"] for row in found.tables["ufo_concepts"]} == set("abcd")
    assert found.measures["ufo_overlap"].value == 1
    assert found.measures["ufo_somewhat_logits_random_mse"].low > error["somewhat_logits"]
