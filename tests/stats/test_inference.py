from itertools import combinations

import numpy as np
import pytest
from scipy import stats

from visaudit.stats.inference import difference_interval, improvement_p_value, permutation_p_value, share_interval


@pytest.mark.parametrize("values", [[3.1, 0.2, 2.5, 1.0, 0.7, 2.9, 0.1, 1.4], [0.1, 0.1, 0.3, 0.1, 0, 0.3, 0, 0.1]])
def test_permutation_p_value_approaches_the_exact_one(values):
    values = np.array(values)
    exact = np.mean([sum(group) >= values[:3].sum() - 1e-9 for group in combinations(values, 3)])
    assert permutation_p_value(values, np.arange(8) < 3, np.random.default_rng(0)) == pytest.approx(exact, abs=0.015)


def test_equal_values_are_never_significant():
    assert permutation_p_value(np.full(30, 0.1), np.arange(30) < 9, np.random.default_rng(0)) == 1


def test_difference_interval_is_welchs():
    rng = np.random.default_rng(0)
    first, second = rng.normal(1, 3, 8), rng.normal(0, 1, 40)
    reference = stats.ttest_ind(first, second, equal_var=False).confidence_interval()
    assert difference_interval(first, second) == pytest.approx(tuple(reference))
    assert difference_interval(np.ones(3), np.zeros(3)) == (1, 1)


def test_improvement_counts_only_rows_that_changed():
    before, after = np.array([0, 0, 0, 0, 1, 1, 1], dtype=bool), np.array([1, 1, 1, 1, 0, 1, 1], dtype=bool)
    assert improvement_p_value(before, after) == pytest.approx(6 / 32)
    assert improvement_p_value(before, before) == 1


def test_no_hits_still_leave_room_in_the_interval():
    assert share_interval(0, 100) == pytest.approx((0, 1.96**2 / (100 + 1.96**2)), abs=1e-4)
