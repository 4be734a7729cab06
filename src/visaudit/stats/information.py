"""Mutual information in nats: by counts for discrete variables, and by nearest neighbours for continuous ones."""

import numpy as np
from scipy.spatial import cKDTree
from scipy.special import digamma, entr

from visaudit.arrays import Floats, Ints

_NEIGHBOURS = 3


def entropy(values: Ints) -> float:
    return float(entr(np.unique(values, return_counts=True)[1] / len(values)).sum())


def discrete_information(first: Ints, second: Ints) -> float:
    return max(0.0, entropy(first) + entropy(second) - entropy(first * (second.max() + 1) + second))


def jittered(columns: Floats, rng: np.random.Generator) -> Floats:
    """At unit spread and without ties, as the estimators below need."""
    spread = columns.std(axis=0)
    return (columns - columns.mean(axis=0)) / np.where(spread > 0, spread, 1) + 1e-10 * rng.standard_normal(
        columns.shape
    )


def continuous_information(first: Floats, second: Floats) -> float:
    """Kraskov, Stögbauer and Grassberger's first estimator."""
    points = np.column_stack([first, second])
    radii = cKDTree(points).query(points, [_NEIGHBOURS + 1], p=np.inf)[0][:, 0]
    crowding = sum(digamma(_closer_than(values, radii)).mean() for values in (first, second))
    return max(0.0, float(digamma(len(points)) + digamma(_NEIGHBOURS) - crowding))


def self_information(rows: int) -> float:
    """What `continuous_information` gives for two jittered copies of any variable: its stand-in for entropy."""
    return float(digamma(rows) - digamma(_NEIGHBOURS + 1))


def mixed_information(values: Floats, labels: Ints) -> float:
    """Ross's estimator. A class with a single row has no neighbours, and is left out."""
    shared = np.bincount(labels)[labels] > 1
    if not shared.any():
        return 0.0
    order = np.lexsort((values[shared], labels[shared]))
    values, labels = values[shared][order], labels[shared][order]
    sizes, rows = np.bincount(labels)[labels], np.arange(len(values))
    neighbours = np.minimum(_NEIGHBOURS, sizes - 1)
    # Sorted by class and value, a row's nearest classmates lie within a few places of it.
    nearby = rows[:, None] + np.r_[-_NEIGHBOURS : _NEIGHBOURS + 1]
    inside = nearby.clip(0, len(values) - 1)
    classmate = (nearby == inside) & (labels[inside] == labels[:, None])
    radii = np.sort(np.where(classmate, np.abs(values[inside] - values[:, None]), np.inf), axis=1)[rows, neighbours]
    terms = digamma(neighbours) - digamma(sizes) - digamma(_closer_than(values, radii))
    return max(0.0, float(digamma(len(values)) + terms.mean()))


def _closer_than(values: Floats, radii: Floats) -> Ints:
    """Counts each value itself. The margin keeps rounding from admitting the neighbour that set the radius."""
    ordered = np.sort(values)
    reach = np.maximum(radii - 4 * np.spacing(np.abs(values) + radii), 0)
    return np.searchsorted(ordered, values + reach, "right") - np.searchsorted(ordered, values - reach, "left")
