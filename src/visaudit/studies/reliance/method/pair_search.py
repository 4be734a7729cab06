"""Proposes pairs of attributes that may matter together. Nothing here is a test."""

import numpy as np

from visaudit.studies.reliance.method.comparison import Comparison, Division
from visaudit.studies.reliance.method.rules import z_scores

_STARTS, _ALTERNATIONS = 6, 3


def likely_pairs(comparison: Comparison, needs_both: bool) -> list[tuple[Division, Division]]:
    """Start from each of the best few unlike attributes, and choose each half in turn where the other lets it matter.

    One start is too few, since the best attribute alone is often a blend of the two halves.
    """
    table, owners, allowed = comparison.table, comparison.owners, comparison.strengths > 0
    latest: list[Division] = []
    while len(latest) < _STARTS and (start := comparison.best(allowed)):
        latest.append(start)
        allowed &= table.unlike(start.attribute)
    pairs: list[tuple[Division, Division]] = []
    for _ in range(_ALTERNATIONS if latest else 0):
        favoured = np.array([division.favoured()[comparison.rows] for division in latest], dtype=np.float32)
        by_start = z_scores(comparison.present, comparison.test.residuals, favoured if needs_both else 1 - favoured)
        pairs = []
        for division, z in zip(latest, by_start, strict=True):
            best = int((np.abs(z) * (table.weights * table.unlike(division.attribute))[owners]).argmax())
            pairs.append((Division(int(owners[best]), np.nan, comparison.present[:, best], float(z[best])), division))
        latest = [partner for partner, _ in pairs]
    return pairs
