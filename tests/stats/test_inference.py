from functools import partial
from itertools import combinations

import numpy as np
import pytest
from scipy import stats

from visaudit.stats.inference import (
    difference_interval,
    holm,
    mcnemar_p_value,
    mean_interval,
    mean_p_value,
    paired_p_value,
    permutation_p_value,
    share_interval,
)


def typical(p_value):
    """A large p-value is estimated from few shuffles, so one estimate is rough."""
    return np.mean([p_value(np.random.default_rng(seed)) for seed in range(30)])


@pytest.mark.parametrize("values", [[3.1, 0.2, 2.5, 1.0, 0.7, 2.9, 0.1, 1.4], [0.1, 0.1, 0.3, 0.1, 0, 0.3, 0, 0.1]])
def test_permutation_p_value_approaches_the_exact_one(values):
    values, group = np.array(values), 1.0 * (np.arange(8) < 3)
    exact = np.mean([sum(group) >= values[:3].sum() - 1e-9 for group in combinations(values, 3)])
    assert typical(partial(permutation_p_value, values, group, np.zeros(8))) == pytest.approx(exact, abs=0.015)


def test_a_difference_between_strata_is_no_evidence():
    strata, rng = np.arange(40) // 20, np.random.default_rng(0)
    weights = strata + rng.normal(0, 0.1, 40)
    assert permutation_p_value(0.1 * strata, weights, np.zeros(40), rng) == 1e-4
    assert permutation_p_value(0.1 * strata, weights, strata, rng) == 1


def test_paired_p_value_and_interval_match_scipys():
    differences = np.array([0.9, -0.4, 1.2, 0.3, -0.1, 0.8, 0.5])
    exact = stats.permutation_test((differences,), np.mean, permutation_type="samples", alternative="greater").pvalue
    assert typical(partial(paired_p_value, differences)) == pytest.approx(exact, abs=0.005)
    assert mean_interval(differences) == pytest.approx(tuple(stats.ttest_1samp(differences, 0).confidence_interval()))


def test_holm():
    assert holm([0.04, 0.01, 0.03, 0.9]) == pytest.approx([0.09, 0.04, 0.09, 0.9])


def test_difference_interval_is_welchs():
    rng = np.random.default_rng(0)
    first, second = rng.normal(1, 3, 8), rng.normal(0, 1, 40)
    reference = stats.ttest_ind(first, second, equal_var=False).confidence_interval()
    assert difference_interval(first, second) == pytest.approx(tuple(reference))
    assert difference_interval(np.ones(3), np.zeros(3)) == mean_interval(np.ones(3)) == (1, 1)
    assert difference_interval(np.ones(3), np.ones(3)) == mean_interval(np.zeros(3)) == (0, 0)


def test_a_positive_mean_is_tested_as_scipy_does_and_rounding_is_no_evidence():
    values = np.random.default_rng(0).normal(0.2, 1, 100)
    assert mean_p_value(values) == pytest.approx(stats.ttest_1samp(values, 0, alternative="greater").pvalue)
    assert mean_p_value(np.full(100, 1e-15)) > 0.4


def test_no_hits_still_leave_room_in_the_interval():
    assert share_interval(0, 100) == pytest.approx((0, 1.96**2 / (100 + 1.96**2)), abs=1e-4)


def test_improvement_counts_only_rows_that_changed():
    before, after = np.array([0, 0, 0, 0, 1, 1, 1], dtype=bool), np.array([1, 1, 1, 1, 0, 1, 1], dtype=bool)
    assert mcnemar_p_value(before, after) == pytest.approx(6 / 32)
    assert mcnemar_p_value(before, before) == 1


def test_a_strict_level_gets_enough_shuffles_to_be_met():
    values = np.arange(40.0)
    assert permutation_p_value(values, values, np.zeros(40), np.random.default_rng(0), level=1e-3) < 1e-3 / 40
