"""Measures how much a finding that two audits share has grown or shrunk."""

import math
from statistics import NormalDist
from typing import Literal

from visaudit.findings import Finding
from visaudit.studies.shortcuts.result import Effect

Trend = Literal["stronger", "weaker", "unclear"]
_TAIL = 0.025


def change_in_size(old: Finding, new: Finding, comparisons: int) -> Effect:
    """Return the change in the effect's size, with an interval that holds at 95% for so many `comparisons` together.

    The interval is recovered from those of the two effects (MOVER, Zou and Donner 2008), with Bonferroni's
    correction. It takes the audits to be independent, so it tends to be too wide where they share photos.
    """
    (old_size, old_below, old_above), (new_size, new_below, new_above) = _size(old), _size(new)
    widening = NormalDist().inv_cdf(_TAIL / comparisons) / NormalDist().inv_cdf(_TAIL)
    change = new_size - old_size
    below, above = math.hypot(new_below, old_above), math.hypot(new_above, old_below)
    return Effect(effect=change, interval=(change - widening * below, change + widening * above))


def trend(change: Effect, least: float) -> Trend:
    """Say which way a finding went, if the interval leaves out zero and the change is of at least `least`."""
    low, high = change["interval"]
    if abs(change["effect"]) < least or low <= 0 <= high:
        return "unclear"
    return "stronger" if low > 0 else "weaker"


def _size(finding: Finding) -> tuple[float, float, float]:
    """Return the effect without its sign, and how far its interval reaches below and above that."""
    low, high = sorted(math.copysign(1, finding.effect) * end for end in finding.interval)
    size = abs(finding.effect)
    return size, size - low, high - size
