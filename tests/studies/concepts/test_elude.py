import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import softmax

from visaudit.studies.concepts.method.analyses import run_analyses
from visaudit.studies.concepts.method.directions import nearest_words
from visaudit.studies.concepts.method.groups import group_classes
from visaudit.studies.concepts.method.residual import Residual
from visaudit.studies.concepts.settings import ConceptsSettings


def measures_of(arrays, probe_set, **options):
    study = run_analyses([probe_set(arrays, **options)], ConceptsSettings(analyses=["elude"], **options), 0)
    return {name: estimate.value for name, estimate in study.analysis.measures.items()}


def test_the_first_direction_is_the_withheld_concept_that_the_model_uses(make_arrays, probe_set):
    found = measures_of(make_arrays(rows=2000), probe_set, withhold=["a", "g"])
    assert (found["first_direction_matches_a"], found["first_direction_matches_g"]) == (1, 0)
    assert found["first_direction_auc"] > 0.99 > 0.9 > found["first_direction_auc_random"]
    assert found["elude_share_explained"] < 0.75 < 0.95 < found["elude_rank_1_fidelity"]


def test_nothing_is_found_when_the_withheld_concept_is_unused(make_arrays, probe_set):
    found = measures_of(make_arrays(), probe_set, withhold=["g"])
    assert found["elude_share_explained"] > 0.98 and found["elude_concepts_used"] == 4
    assert found["elude_residual_found"] == 0 and "first_direction_auc" not in found


@pytest.mark.slow
@pytest.mark.parametrize("shared", [True, False])
def test_directions_carry_over_only_if_the_finer_heads_use_them(make_arrays, probe_set, shared):
    """The count of a, b and c decides the group. Within a group it is that count again, or else d."""
    count, other, classes = np.repeat([1, 0], [3, 5]), np.eye(8)[3], np.arange(4)
    if shared:
        effects, bias = np.outer(classes, count), -(classes**2) / 2
    else:
        high, odd = divmod(classes, 2)
        effects, bias = np.outer(high, count) + np.outer(odd, other), -1.5 * high - 0.5 * odd
    groups = [{"low": ["class 0", "class 1"], "high": ["class 2", "class 3"]}]
    arrays = make_arrays(rows=1000, effects=8 * effects) | {"bias": 8 * bias}
    found = measures_of(arrays, probe_set, withhold=list("abcd"), groups=groups)
    assert found["transfer_own"] > 0.97 and found["transfer_joint"] > 0.97 > found["transfer_random"]
    assert found["transfer_heads"] == 2 and (found["transfer_reused"] > 0.95) == shared


def test_a_groups_probability_is_the_sum_of_its_classes(make_arrays, probe_set):
    task = probe_set(
        make_arrays(effects=[[4, 0, 1, *[0] * 5], [0, 4, 1, *[0] * 5], [4, 0, 0, 4, *[0] * 4], [0, 4, 0, 4, *[0] * 4]])
    ).task
    members, coarse = group_classes(task, 2)
    assert sorted(classes.tolist() for classes in members.values()) == [[0, 2], [1, 3]]
    expected = np.column_stack([softmax(task.logits, axis=1)[:, classes].sum(axis=1) for classes in members.values()])
    assert softmax(coarse.logits, axis=1) == pytest.approx(expected)
    assert group_classes(task, 4) is None


@given(st.integers(0, 1000))
def test_ordering_keeps_the_function_and_puts_uncorrelated_directions_strongest_first(seed):
    rng = np.random.default_rng(seed)
    features, residual = rng.standard_normal((50, 7)), Residual(rng.normal(size=(3, 7)), rng.normal(size=(3, 5)))
    ordered = residual.ordered(features)
    assert softmax(ordered.logits(features), axis=1) == pytest.approx(softmax(residual.logits(features), axis=1))
    gram = ordered.directions @ features.T @ features @ ordered.directions.T
    assert gram == pytest.approx(np.diag(np.sort(gram.diagonal())[::-1]), abs=1e-6)


def test_a_direction_is_named_by_the_word_it_follows_and_noise_by_none():
    rng, words = np.random.default_rng(0), [f"word {number}" for number in range(40)]
    embeddings, vectors = rng.standard_normal((150, 60)), np.eye(40, 60)  # No word resembles another.
    first, second, *_ = nearest_words(embeddings @ vectors[17], embeddings, words, vectors, 0)
    assert first.word == "word 17" and first.p_value < 0.01 < second.p_value
    assert nearest_words(rng.standard_normal(150), embeddings, words, vectors, 0)[0].p_value > 0.01
