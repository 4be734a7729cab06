"""Measures of fit, for many columns at once."""

import numpy as np
from scipy.stats import rankdata

from visaudit.arrays import Bools, Floats, unit_rows


def auc(scores: Floats, truth: Bools) -> Floats:
    """Area under the ROC curve for each column, which must have both kinds of row. Ties count half."""
    positives = truth.sum(axis=0)
    rank_sums = (rankdata(scores, axis=0) * truth).sum(axis=0)
    return (rank_sums - positives * (positives + 1) / 2) / (positives * (len(truth) - positives))


def f1_score(predicted: Bools, truth: Bools) -> Floats:
    """For each column, which must have a positive row."""
    return 2 * (predicted & truth).sum(axis=0) / (predicted.sum(axis=0) + truth.sum(axis=0))


def correlations(columns: Floats, target: Floats, extra_spread: float = 0.0) -> Floats:
    """Pearson's r between each column and `target`; zero where either is constant.

    `extra_spread` is added to each column's standard deviation, which marks down columns that barely vary.
    """
    centred = columns - columns.mean(axis=0)
    lengths = np.linalg.norm(centred, axis=0) + extra_spread * np.sqrt(len(columns))
    return unit_rows(target - target.mean()) @ centred / np.where(lengths > 0, lengths, 1)


def r_squared(predicted: Floats, actual: Floats) -> float:
    """The share of the total variance, over all columns, that is explained."""
    return float(1 - np.square(predicted - actual).sum() / np.square(actual - actual.mean(axis=0)).sum())
