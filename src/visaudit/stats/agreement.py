"""Decides between readings of a model by which of them agrees with the labels."""

from collections.abc import Mapping
from typing import TypeVar

from scipy import stats

from visaudit.arrays import Bools

_Reading = TypeVar("_Reading")
_LEVEL = 0.01


def clear_winner(hits: Mapping[_Reading, Bools]) -> _Reading | None:
    """Return the reading that is right on clearly more photos than each other one, by a sign test, if there is one."""
    best = max(hits, key=lambda reading: hits[reading].sum(), default=None)
    if best is None:
        return None
    for reading, other in hits.items():
        wins, losses = int((hits[best] & ~other).sum()), int((other & ~hits[best]).sum())
        if reading is not best and stats.binom.sf(wins - 1, wins + losses, 0.5) > _LEVEL:
            return None
    return best
