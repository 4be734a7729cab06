"""The smallest effect that a swap test would show, given its photos."""

import numpy as np
from scipy import stats

POWER = 0.8
_EFFECTS = np.arange(1, 100) / 100


def smallest_effect(choosing: int, held_out: int, spread: float, floor: float, least: float, level: float) -> float:
    """Return the least effect that is both chosen and confirmed four times in five, or 1 if there is none.

    Args:
        choosing: The photos of a class that choose a part, which they do if its effect on them is above `least`.
        held_out: The photos that confirm it, by Student's test against `floor` at `level`.
        spread: The standard deviation of one photo's effect, as it was measured.
        floor: What the effect has to exceed for sure.
        least: What it has to exceed as measured.
        level: The test's one-sided level.
    """
    # Swaps that do nothing hardly vary, and real ones do: at worst they flip some photos and leave the rest alone.
    spreads = np.maximum(spread, np.sqrt(_EFFECTS * (1 - _EFFECTS)))
    chosen = stats.norm.cdf((_EFFECTS - least) * np.sqrt(choosing) / spreads)
    freedom, errors = held_out - 1, spreads / np.sqrt(held_out)
    sure = stats.nct.sf(stats.t.isf(level, freedom), freedom, (_EFFECTS - floor) / errors)
    confirmed = np.minimum(sure, stats.norm.cdf((_EFFECTS - least) / errors))
    shown = _EFFECTS[chosen * confirmed >= POWER]
    return float(shown[0]) if len(shown) else 1.0
