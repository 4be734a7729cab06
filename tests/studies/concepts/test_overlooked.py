"""Probe dependence, learnability and the number of concepts."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import average_precision_score

from visaudit.studies.concepts.method.dependence import probe_dependence
from visaudit.studies.concepts.method.fidelity import fidelity_by_size
from visaudit.studies.concepts.method.learnability import learnability, normalised_ap
from visaudit.studies.concepts.settings import ConceptsSettings


@given(st.integers(0, 1000), st.floats(1, 60))
def test_normalised_ap_is_average_precision_with_the_positives_reweighted(seed, positives):
    rng = np.random.default_rng(seed)
    truth = np.vstack([np.eye(2, dtype=bool), rng.random((58, 2)) < [0.1, 0.6]])
    scores, counts = np.round(truth + rng.standard_normal(truth.shape), 1), rng.integers(1, 4, (1, 60)).astype(float)
    found = normalised_ap(scores, truth, positives), normalised_ap(scores, truth, positives, counts)[0]
    for ours, count in zip(found, (np.ones(60), counts[0]), strict=True):
        for column, positive in enumerate(truth.T):
            weights = count * np.where(positive, positives / count[positive].sum(), 1)
            assert ours[column] == pytest.approx(
                average_precision_score(positive, scores[:, column], sample_weight=weights)
            )


@pytest.mark.parametrize(("noise", "flagged"), [(0.0, 0), (0.3, 4)])
def test_classes_are_flagged_when_their_concepts_are_hard_to_learn(make_arrays, probe_set, noise, flagged):
    arrays = make_arrays()
    arrays["concept_labels"] = arrays["concept_labels"] ^ (np.random.default_rng(1).random((600, 8)) < noise)
    found = learnability(probe_set(arrays), ConceptsSettings(), 0)
    assert sum(row["flagged"] for row in found.tables["learnability_by_class"]) == flagged
    assert found.measures["shuffled_ap_median"].value < 0.35 < 0.8 < found.measures["class_ap_median"].value


def test_a_gap_that_is_certain_but_tiny_flags_nothing(make_arrays, probe_set, monkeypatch):
    def nearly_perfect(scores, truth, positives, counts=None):
        ap = np.where(np.arange(truth.shape[1]) < 8, 0.997, 0.999)
        return ap if counts is None else np.tile(ap, (len(counts), 1))

    monkeypatch.setattr("visaudit.studies.concepts.method.learnability.normalised_ap", nearly_perfect)
    rows = learnability(probe_set(make_arrays()), ConceptsSettings(), 0).tables["learnability_by_class"]
    assert rows and all(row["gap_low"] > 0 and not row["flagged"] for row in rows)


@pytest.mark.parametrize("entangled", [False, True])
def test_dependence_is_found_only_where_the_probe_sets_differ(make_arrays, probe_set, entangled):
    factors = np.random.default_rng(5).random((400, 8)) < 0.4
    if entangled:  # In this set, each of the last four concepts always comes with one of the first four.
        factors[:, 4:] = factors[:, :4]
    sets = probe_set(make_arrays(rows=400), "one"), probe_set(make_arrays(1, factors=factors), "other")
    measures = probe_dependence(*sets, ConceptsSettings(halvings=1, tcav_runs=3), 0).measures
    verdicts = {name: estimate.value for name, estimate in measures.items() if name.endswith("_depends")}
    assert len(verdicts) == 4 and verdicts["dependence_vectors_depends"] == any(verdicts.values()) == entangled
    assert measures["concept_cosine"].value == pytest.approx(0.5**0.5 if entangled else 1, abs=0.06)


def test_fidelity_saturates_at_the_concepts_in_use_and_unrelated_labels_do_not_help(make_arrays, probe_set):
    arrays = make_arrays()
    found = fidelity_by_size(probe_set(arrays), 0.01, 0)
    assert {row["concept"] for row in found.tables["concept_order"][:4]} == set("abcd")
    two, four = (next(row for row in found.tables["fidelity"] if row["concepts"] == size) for size in (2, 4))
    assert two["fidelity"] < 0.9 < 0.98 < four["fidelity"] and four["random_high"] < 0.9
    unrelated = fidelity_by_size(probe_set(arrays | {"concept_labels": make_arrays(1)["concept_labels"]}), 0.01, 0)
    assert (found.measures["concepts_help"].value, unrelated.measures["concepts_help"].value) == (1, 0)
