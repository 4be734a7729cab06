"""Self-evaluation: does a claim predict the scores of photos that it was not drawn from?"""

import numpy as np

from visaudit.arrays import Floats, Ints
from visaudit.reliance.records import SelfEvaluation

_PER_SIDE = 10
_EXEMPLARS = 15
_HIGH_ENOUGH, _LOW_ENOUGH = 0.7, 0.4


def self_evaluate(expected: Floats, scores: Floats, photos: Ints, known_scores: Floats) -> SelfEvaluation:
    """Score the `photos` that `expected` ranks highest and lowest, and apply the stop rule.

    The rule compares both means with that of the top `known_scores`. It measures from zero, or from the
    lowest known score where scores can be negative.
    """
    per_side = min(_PER_SIDE, len(photos) // 2)
    ranked = photos[np.argsort(expected[photos], kind="stable")]
    low, high = ranked[:per_side], ranked[-per_side:]
    mean_high, mean_low = float(scores[high].mean()), float(scores[low].mean())
    exemplars = float(np.sort(known_scores)[-_EXEMPLARS:].mean())
    floor = min(0.0, float(known_scores.min()))
    span = exemplars - floor
    passed = mean_high - floor >= _HIGH_ENOUGH * span and mean_low - floor <= _LOW_ENOUGH * span
    return SelfEvaluation((*high.tolist(), *low.tolist()), mean_high, mean_low, exemplars, passed)
