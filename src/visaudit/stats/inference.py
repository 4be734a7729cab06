"""Significance tests and 95% intervals."""

import numpy as np
from scipy import stats

from visaudit.arrays import Bools, Floats

_SHUFFLES_PER_BATCH = 500


def share_interval(hits: int, trials: int) -> tuple[float, float]:
    """Wilson's interval for a proportion."""
    low, high = stats.binomtest(hits, trials).proportion_ci(method="wilson")
    return float(low), float(high)


def difference_interval(first: Floats, second: Floats) -> tuple[float, float]:
    """Welch's interval for mean(first) − mean(second). Each group needs two values."""
    difference = float(first.mean() - second.mean())
    variances = np.array([group.var(ddof=1) / len(group) for group in (first, second)])
    if not variances.any():
        return difference, difference
    shares = variances / variances.sum()
    freedom = 1 / (shares[0] ** 2 / (len(first) - 1) + shares[1] ** 2 / (len(second) - 1))
    margin = float(stats.t.ppf(0.975, freedom) * np.sqrt(variances.sum()))
    return difference - margin, difference + margin


def permutation_p_value(values: Floats, group: Bools, rng: np.random.Generator, shuffles: int = 9999) -> float:
    """One-sided: the chance that a random group of this size has as high a mean. Valid for any distribution."""
    centred = values - values.mean()
    # Shuffles that tie with the observation must count, whatever order they were summed in.
    bar = centred[group].sum() - 1e-9 * np.abs(centred).sum()
    as_high = 0
    for done in range(0, shuffles, _SHUFFLES_PER_BATCH):
        batch = np.tile(centred, (min(_SHUFFLES_PER_BATCH, shuffles - done), 1))
        as_high += int((rng.permuted(batch, axis=1)[:, : group.sum()].sum(axis=1) >= bar).sum())
    return (1 + as_high) / (1 + shuffles)


def improvement_p_value(right_before: Bools, right_after: Bools) -> float:
    """McNemar's exact test, one-sided, on two predictions for the same rows."""
    gained, lost = int((right_after & ~right_before).sum()), int((right_before & ~right_after).sum())
    return float(stats.binom.sf(gained - 1, gained + lost, 0.5))
