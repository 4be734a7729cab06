"""Concepts–task leakage (CTL) and interconcept leakage (ICL), after Parisini et al."""

import numpy as np

from visaudit.arrays import Bools, Floats, Ints
from visaudit.stats.measures import (
    continuous_information,
    discrete_information,
    entropy,
    jittered,
    mixed_information,
    self_information,
)


def concepts_task_leakage(scores: Floats, truth: Bools, labels: Ints, rng: np.random.Generator) -> float:
    """What a score says about the label beyond what its concept does, as a share of the label's entropy."""
    if _is_binary(scores):
        learnt = [discrete_information(column, labels) for column in scores.T.astype(int)]
    else:
        learnt = [mixed_information(column, labels) for column in jittered(scores, rng).T]
    true = [discrete_information(column, labels) for column in truth.T.astype(int)]
    return float(np.maximum(np.subtract(learnt, true), 0).mean() / max(entropy(labels), 1e-12))


def interconcept_leakage(scores: Floats, truth: Bools, most_pairs: int, rng: np.random.Generator) -> float:
    """What two scores say about each other beyond what their concepts do. Needs two concepts."""
    pairs = rng.permutation(np.column_stack(np.triu_indices(truth.shape[1], 1)))[:most_pairs]
    if _is_binary(scores):
        learnt = _normalised_by_counts(scores > 0.5, pairs)
    else:
        columns = jittered(scores, rng).T
        learnt = np.array([continuous_information(*columns[pair]) for pair in pairs]) / self_information(len(scores))
    return float(np.maximum(learnt - _normalised_by_counts(truth, pairs), 0).mean())


def _normalised_by_counts(concepts: Bools, pairs: Ints) -> Floats:
    columns = concepts.T.astype(int)
    entropies = np.array([entropy(column) for column in columns])
    shared = np.array([discrete_information(*columns[pair]) for pair in pairs])
    return shared / np.maximum(np.sqrt(entropies[pairs].prod(axis=1)), 1e-12)


def _is_binary(scores: Floats) -> bool:
    return bool(np.isin(scores, (0, 1)).all())
