"""Significance tests and 95% intervals."""

import warnings
from collections.abc import Callable, Sequence

import numpy as np
from scipy import stats

from visaudit.arrays import Bools, Floats, Ints

_SHUFFLES, _SHUFFLES_PER_BATCH = 9999, 101
_SHUFFLES_PER_LEVEL = 50  # So that a level shared among many tests can still be met.
# After this many shuffles have done as well as the observation, more would not change the verdict.
_ENOUGH_AS_HIGH = 50


def share_interval(hits: int, trials: int) -> tuple[float, float]:
    """Return Wilson's 95% interval for a proportion."""
    low, high = stats.binomtest(hits, trials).proportion_ci(method="wilson")
    return float(low), float(high)


def difference_interval(first: Floats, second: Floats) -> tuple[float, float]:
    """Return Welch's 95% interval for mean(first) − mean(second). Each group needs two values."""
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):  # A constant group is no fault.
        low, high = stats.ttest_ind(first, second, equal_var=False).confidence_interval()
    return float(low), float(high)


def mean_interval(values: Floats) -> tuple[float, float]:
    """Return Student's 95% interval for a mean, such as that of paired differences. It needs two values."""
    margin = float(stats.t.ppf(0.975, len(values) - 1) * stats.sem(values))
    return float(values.mean()) - margin, float(values.mean()) + margin


def mean_p_value(differences: Floats) -> float:
    """Return the one-sided p-value of Student's test that paired differences have a positive mean.

    It relies on the mean being close to normal, so it is meant for hundreds of pairs.
    """
    error = max(float(stats.sem(differences)), 1e-9)  # Differences that are only rounding prove nothing.
    return float(stats.t.sf(differences.mean() / error, len(differences) - 1))


def permutation_p_value(
    values: Floats, weights: Floats, strata: Ints, rng: np.random.Generator, level: float = 0.01
) -> float:
    """Return the one-sided p-value of a stratified permutation test that the values rise with the weights.

    Values are shuffled only within their strata. The test is valid for any distribution, and draws enough shuffles to
    resolve `level`.
    """
    parts = [(values[rows] - values[rows].mean(), weights[rows]) for rows in strata == np.unique(strata)[:, None]]

    def shuffled(count: int) -> Floats:
        sums = [rng.permuted(np.tile(part, (count, 1)), axis=1) @ part_weights for part, part_weights in parts]
        return np.sum(sums, axis=0)

    scale = sum(np.abs(part).sum() for part, _ in parts) * np.abs(weights).max()
    return _monte_carlo(sum(part @ part_weights for part, part_weights in parts), shuffled, scale, level)


def paired_p_value(differences: Floats, rng: np.random.Generator, level: float = 0.01) -> float:
    """Return the one-sided p-value of a sign-flip test that paired differences have a positive mean."""

    def flipped(count: int) -> Floats:
        return rng.choice([-1.0, 1.0], (count, len(differences))) @ differences

    return _monte_carlo(differences.sum(), flipped, np.abs(differences).sum(), level)


def _monte_carlo(observed: float, draw: Callable[[int], Floats], scale: float, level: float) -> float:
    """Estimate a p-value from random draws, stopping once it is clearly large (Besag and Clifford's rule)."""
    as_high = done = 0
    while done < max(_SHUFFLES, _SHUFFLES_PER_LEVEL / level) and as_high < _ENOUGH_AS_HIGH:
        # Draws that tie with the observation must count, whatever order they were summed in.
        as_high += int((draw(_SHUFFLES_PER_BATCH) >= observed - 1e-9 * scale).sum())
        done += _SHUFFLES_PER_BATCH
    return (1 + as_high) / (1 + done)


def holm(p_values: Sequence[float]) -> list[float]:
    """Return the p-values with Holm's adjustment, which bounds the chance of any false rejection among them."""
    order = np.argsort(p_values, kind="stable")
    adjusted = np.maximum.accumulate(np.array(p_values)[order] * np.arange(len(order), 0, -1)).clip(max=1)
    return adjusted[np.argsort(order)].tolist()


def mcnemar_p_value(before: Bools, after: Bools) -> float:
    """Return the one-sided p-value of McNemar's exact test that more rows are true after than before."""
    gained, lost = int((after & ~before).sum()), int((before & ~after).sum())
    return float(stats.binom.sf(gained - 1, gained + lost, 0.5))
