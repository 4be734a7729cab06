"""Accuracies on edited copies of the same photos, and the gaps between them."""

from collections.abc import Mapping

import numpy as np
from scipy import stats

from visaudit.arrays import Bools
from visaudit.stats.inference import share_interval
from visaudit.studies.shortcuts.result import Effect
from visaudit.studies.shortcuts.standard.result import ORIGINAL, VariantRecord


def paired_gap(first: Bools, second: Bools) -> Effect:
    """Return the share of photos that are right in `first` less that in `second`, with a paired 95% interval.

    It is the Wald interval after adding one photo that is gained and one that is lost. Without those two, a sample in
    which no answer changed would give an interval of no width.
    """
    count = len(first) + 2
    gained, lost = (int((first & ~second).sum()) + 1) / count, (int((second & ~first).sum()) + 1) / count
    margin = float(stats.norm.ppf(0.975) * np.sqrt((gained + lost - (gained - lost) ** 2) / count))
    interval = max(-1.0, gained - lost - margin), min(1.0, gained - lost + margin)
    return Effect(effect=float(first.mean() - second.mean()), interval=interval)


def variant_records(right: Mapping[str, Bools]) -> dict[str, VariantRecord]:
    """Return each variant's accuracy and its gap from the original, given which photos are right in each."""
    return {
        name: VariantRecord(
            accuracy=float(hits.mean()),
            interval=share_interval(int(hits.sum()), len(hits)),
            gap=None if name == ORIGINAL else paired_gap(hits, right[ORIGINAL]),
        )
        for name, hits in right.items()
    }
