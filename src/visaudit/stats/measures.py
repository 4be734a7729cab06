"""Measures of fit and of dependence. Entropy and mutual information are in nats."""

import numpy as np
from scipy.spatial import cKDTree
from scipy.special import digamma, entr
from scipy.stats import rankdata

from visaudit.arrays import Bools, Floats, Ints, unit_rows

_NEIGHBOURS = 3


def auc(scores: Floats, truth: Bools) -> Floats:
    """Return the area under the ROC curve for each column, which must have both kinds of row. Ties count half."""
    positives = truth.sum(axis=0)
    rank_sums = (rankdata(scores, axis=0) * truth).sum(axis=0)
    return (rank_sums - positives * (positives + 1) / 2) / (positives * (len(truth) - positives))


def f1_score(predicted: Bools, truth: Bools) -> Floats:
    """Return the F1 score for each column, which must have a positive row."""
    return 2 * (predicted & truth).sum(axis=0) / (predicted.sum(axis=0) + truth.sum(axis=0))


def correlations(columns: Floats, target: Floats, extra_spread: float = 0.0) -> Floats:
    """Return Pearson's r between each column and `target`, or zero where either is constant.

    `extra_spread` is added to each column's standard deviation, which marks down columns that barely vary.
    """
    centred = columns - columns.mean(axis=0)
    lengths = np.linalg.norm(centred, axis=0) + extra_spread * np.sqrt(len(columns))
    return unit_rows(target - target.mean()) @ centred / np.where(lengths > 0, lengths, 1)


def r_squared(predicted: Floats, actual: Floats) -> float:
    """Return the share of the total variance, over all columns, that the predictions explain."""
    return float(1 - np.square(predicted - actual).sum() / np.square(actual - actual.mean(axis=0)).sum())


def entropy(values: Ints) -> float:
    """Return the entropy of a discrete variable, estimated from its counts."""
    return float(entr(np.unique(values, return_counts=True)[1] / len(values)).sum())


def discrete_information(first: Ints, second: Ints) -> float:
    """Return the mutual information of two discrete variables, estimated from their counts."""
    return max(0.0, entropy(first) + entropy(second) - entropy(first * (second.max() + 1) + second))


def jittered(columns: Floats, rng: np.random.Generator) -> Floats:
    """Return the columns standardised and with ties broken by tiny noise, as nearest-neighbour estimators need."""
    spread = columns.std(axis=0)
    return (columns - columns.mean(axis=0)) / np.where(spread > 0, spread, 1) + 1e-10 * rng.standard_normal(
        columns.shape
    )


def continuous_information(first: Floats, second: Floats) -> float:
    """Return the mutual information of two continuous variables.

    This is the first nearest-neighbour estimator of Kraskov, Stögbauer and Grassberger.
    """
    points = np.column_stack([first, second])
    radii = cKDTree(points).query(points, [_NEIGHBOURS + 1], p=np.inf)[0][:, 0]
    crowding = sum(digamma(_closer_than(values, radii)).mean() for values in (first, second))
    return max(0.0, float(digamma(len(points)) + digamma(_NEIGHBOURS) - crowding))


def self_information(rows: int) -> float:
    """Return what `continuous_information` gives for two jittered copies of a variable, in place of its entropy."""
    return float(digamma(rows) - digamma(_NEIGHBOURS + 1))


def mixed_information(values: Floats, labels: Ints) -> float:
    """Return the mutual information of a continuous and a discrete variable, by Ross's estimator.

    A class with a single row has no neighbours, and is left out.
    """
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
    """Count the values within each value's radius, itself included.

    A small margin keeps rounding from admitting the neighbour that set the radius.
    """
    ordered = np.sort(values)
    reach = np.maximum(radii - 4 * np.spacing(np.abs(values) + radii), 0)
    return np.searchsorted(ordered, values + reach, "right") - np.searchsorted(ordered, values - reach, "left")
