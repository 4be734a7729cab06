"""Linear probes of the concepts at one stage of a backbone, and their geometry (Cockayne 2026)."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from visaudit.arrays import Bools, Floats, unit_rows
from visaudit.stats.measures import auc, f1_score
from visaudit.stats.probes import fit_concept_probes

MIN_CONCEPTS = 4  # With fewer, nothing is left off the diagonal after centring.


class StageProbes(NamedTuple):
    """The quality and the weights of one stage's probes."""

    auc: Floats  # Per concept, on the held-out rows.
    f1: Floats
    weights: Floats  # Features × concepts.


def probe_stage(features: Floats, concepts: Bools, train: Bools, c: float) -> StageProbes:
    """Fit a logistic probe per concept with inverse L2 penalty `c`, and score it on the held-out rows."""
    probes = fit_concept_probes(features[train], concepts[train], c)
    logits, truth = probes.logits(features[~train]), concepts[~train]
    return StageProbes(auc(logits, truth), f1_score(logits > 0, truth), probes.weights)


class Cka(NamedTuple):
    """A centred kernel alignment (CKA), with its null distribution under permutations of the concepts."""

    value: float
    null_mean: float
    null_low: float  # The ends of the middle 95% of the permutations.
    null_high: float
    p_value: float


def concept_cka(weights: Floats, concepts: Bools, permutations: int, rng: np.random.Generator) -> dict[str, Cka]:
    """Return the CKA between the cosines of the probes' weights and the Jaccard overlap of the concepts' labels.

    It asks whether the probes of concepts that occur together point the same way. Both diagonals are all ones, which
    alone gives a high CKA, so it is given as published and also without the diagonals.
    """
    directions, counts = unit_rows(weights.T.astype(np.float64)), concepts.astype(np.float64)
    both = counts.T @ counts
    jaccard = both / np.maximum(both.diagonal()[:, None] + both.diagonal() - both, 1)
    orders = [rng.permutation(len(both)) for _ in range(permutations)]

    def aligned(centre: Callable[[Floats], Floats]) -> Cka:
        first, second = (_unit(centre(matrix)) for matrix in (directions @ directions.T, jaccard))
        value = float((first * second).sum())
        null = np.array([(first * second[np.ix_(order, order)]).sum() for order in orders])
        low, high = np.quantile(null, [0.025, 0.975])
        p_value = (1 + int((null >= value - 1e-12).sum())) / (1 + permutations)
        return Cka(value, float(null.mean()), float(low), float(high), p_value)

    return {"published": aligned(_centred), "off_diagonal": aligned(_centred_without_diagonal)}


def _unit(matrix: Floats) -> Floats:
    length = np.linalg.norm(matrix)
    return matrix / length if length > 1e-9 else np.zeros_like(matrix)


def _centred(matrix: Floats) -> Floats:
    return matrix - matrix.mean(axis=0) - matrix.mean(axis=1, keepdims=True) + matrix.mean()


def _centred_without_diagonal(matrix: Floats) -> Floats:
    """Centre as the unbiased HSIC estimator does, under which unrelated matrices score zero on average."""
    size, off = len(matrix), 1 - np.eye(len(matrix))
    sums = (matrix * off).sum(axis=0)
    return off * (matrix - (sums + sums[:, None]) / (size - 2) + sums.sum() / ((size - 1) * (size - 2)))
