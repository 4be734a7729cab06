"""The smallest effect that the swap tests say they would show."""

import numpy as np
import pytest

from visaudit.studies.shortcuts.method.power import smallest_effect
from visaudit.studies.shortcuts.method.trial import Estimate


@pytest.mark.parametrize(("choosing", "held_out", "level"), [(7, 13, 0.01), (14, 26, 0.001), (14, 86, 0.001)])
def test_a_swap_that_flips_that_share_of_photos_is_found_about_four_times_in_five(choosing, held_out, level):
    rng = np.random.default_rng(0)

    def found(effect):
        flips = (rng.random((600, choosing + held_out)) < effect).astype(float)
        confirmed = [Estimate.of(row[choosing:]).p_value(0.1) <= level for row in flips]
        return np.mean(confirmed & (flips[:, :choosing].mean(axis=1) > 0.15))

    effect = smallest_effect(choosing, held_out, 0.0, 0.1, 0.15, level)
    assert 0.7 < found(effect) < 0.9 and found(0.7 * effect) < 0.55
    assert smallest_effect(choosing, held_out, 0.7, 0.1, 0.15, level) > effect
