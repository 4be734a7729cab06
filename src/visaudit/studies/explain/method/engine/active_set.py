"""Lawson and Hanson's active-set method, on a Gram matrix that all the images share."""

import numpy as np

from visaudit.arrays import Floats, Ints
from visaudit.studies.explain.method.engine.compiled import compiled
from visaudit.studies.explain.method.engine.question import subtract


@compiled
def non_negative_minimum(gram: Floats, pull: Floats) -> tuple[Floats, bool]:
    """Minimise wᵀ·gram·w / 2 − pull·w over w ≥ 0.

    Return w and whether it is the minimum. The method gives up if the active columns become dependent.
    """
    count = len(pull)
    weights, active, size = np.zeros(count), np.empty(count, np.int64), 0
    factor, forward, trial, slope = np.empty((count, count)), np.empty(count), np.empty(count), np.empty(count)
    tolerance = 1e-11 * np.abs(pull).max()
    for _ in range(10 * count):
        for index in range(count):
            slope[index] = pull[index]
        for index in active[:size]:
            subtract(slope, gram[index], weights[index])
        for index in active[:size]:
            slope[index] = 0
        entering = slope.argmax()
        if slope[entering] <= tolerance:
            return weights, True
        active[size] = entering
        factored, size = size, size + 1
        while True:
            for row in range(factored, size):
                if not _extend(factor, forward, gram, pull, active, row):
                    return weights, False
            _back_substitute(factor, forward, trial, size)
            # Move towards the unconstrained minimum, as far as the first weight that reaches zero.
            length, leaving = 1.0, -1
            for row in range(size):
                weight = weights[active[row]]
                if trial[row] < 0 and weight / (weight - trial[row]) < length:
                    length, leaving = weight / (weight - trial[row]), row
            for row in range(size):
                weights[active[row]] = max(0.0, weights[active[row]] + length * (trial[row] - weights[active[row]]))
            if leaving < 0:
                break
            weights[active[leaving]] = 0
            factored, size = leaving, size - 1
            for row in range(leaving, size):
                active[row] = active[row + 1]
    return weights, False


@compiled
def _extend(factor: Floats, forward: Floats, gram: Floats, pull: Floats, active: Ints, row: int) -> bool:
    """Add a row to the Cholesky factor. Its transpose fills the upper triangle, so that every loop reads a row."""
    new, index = factor[row, : row + 1], active[row]
    for column in range(row + 1):
        new[column] = gram[index, active[column]]
    rest = pull[index]
    for column in range(row):
        new[column] /= factor[column, column]
        factor[column, row] = new[column]
        subtract(new[column + 1 :], factor[column, column + 1 : row + 1], new[column])
        rest -= new[column] * forward[column]
    if new[row] <= 1e-9 * gram[index, index]:
        return False
    new[row] = np.sqrt(new[row])
    forward[row] = rest / new[row]
    return True


@compiled
def _back_substitute(factor: Floats, forward: Floats, result: Floats, size: int) -> None:
    for row in range(size):
        result[row] = forward[row]
    for row in range(size - 1, -1, -1):
        result[row] /= factor[row, row]
        subtract(result[:row], factor[row, :row], result[row])
