"""Shuffles that keep what a score says about its concept, and destroy the rest."""

import numpy as np

from visaudit.arrays import Bools, Floats, Ints


def scrambled(scores: Floats, strata: Ints | Bools, rng: np.random.Generator) -> Floats:
    """In each column, rows of the same stratum swap scores at random."""
    places, sources = np.argsort(strata, axis=0, kind="stable"), np.argsort(strata + rng.random(strata.shape), axis=0)
    result = np.empty_like(scores)
    np.put_along_axis(result, places, np.take_along_axis(scores, sources, axis=0), axis=0)
    return result
