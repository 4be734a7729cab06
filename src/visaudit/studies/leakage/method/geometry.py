"""Do the probes of concepts that occur together point the same way?"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from visaudit.arrays import Bools, Floats, unit_rows

MIN_CONCEPTS = 4  # With fewer, nothing is left off the diagonal after centring.


class Cka(NamedTuple):
    value: float
    null_mean: float
    null_low: float  # The middle 95% of the permutations.
    null_high: float
    p_value: float


def concept_cka(weights: Floats, concepts: Bools, permutations: int, rng: np.random.Generator) -> dict[str, Cka]:
    """Between the probes' cosines and the labels' Jaccard overlap: as published, and without the diagonals.

    Both diagonals are all ones, which alone gives a high CKA.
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
    """The centring of the unbiased HSIC, under which unrelated matrices score zero on average."""
    size, off = len(matrix), 1 - np.eye(len(matrix))
    sums = (matrix * off).sum(axis=0)
    return off * (matrix - (sums + sums[:, None]) / (size - 2) + sums.sum() / ((size - 1) * (size - 2)))
