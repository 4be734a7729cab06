"""Combinations of columns that tell the label where the columns alone do not."""

from typing import NamedTuple

import numpy as np
from scipy.stats import chi2

from visaudit.arrays import Bools, Floats, Ints

_MOST_PATTERNS, _FEWEST_ROWS_PER_PATTERN = 256, 3
_LEVEL = 0.01


class Pairs(NamedTuple):
    """Columns of two matrices, most telling first."""

    first: Ints
    second: Ints
    beyond_chance: int  # How many of them are.


def common_patterns(concepts: Bools, train: Bools) -> Bools:
    """A column per frequent combination of all the concepts."""
    _, pattern = np.unique(concepts, axis=0, return_inverse=True)
    counts = np.bincount(pattern[train])
    commonest = np.argsort(-counts, kind="stable")[:_MOST_PATTERNS]
    return pattern[:, None] == commonest[counts[commonest] >= _FEWEST_ROWS_PER_PATTERN]


def screen_interactions(first: Floats, second: Floats | None, misses: Floats) -> Pairs:
    """Score tests of each product against a classifier's `misses`. With no `second`, pairs within `first`."""
    left, right = ((own - own.mean(axis=0)).astype(np.float32) for own in (first, first if second is None else second))
    misses, classes = misses.astype(np.float32), misses.shape[1]
    seen = sum(np.square((left * miss[:, None]).T @ right) for miss in misses.T)
    expected = (np.square(left) * np.square(misses).sum(axis=1, keepdims=True)).T @ np.square(right)
    rows, columns = np.triu_indices(len(expected), 1) if second is None else np.indices(expected.shape).reshape(2, -1)
    statistic = ((classes - 1) * seen / np.maximum(expected, 1e-12))[rows, columns]
    order = np.argsort(-statistic, kind="stable")
    return Pairs(
        rows[order], columns[order], int((statistic > chi2.isf(_LEVEL / max(1, len(rows)), classes - 1)).sum())
    )
