"""The one test that a claim must pass, on photos that played no part in choosing it."""

import numpy as np

from visaudit.arrays import Floats
from visaudit.reliance.records import Finding, Hypothesis
from visaudit.stats.inference import difference_interval, permutation_p_value

_SMALLEST_GROUP = 3
_SMALLEST_SHARE = 0.03


def best_threshold(similarity: Floats, scores: Floats, direction: int) -> float:
    """The similarity above which a photo counts as showing the attribute: the cut that best splits the scores."""
    order = np.argsort(-similarity, kind="stable")
    smallest = max(_SMALLEST_GROUP, round(_SMALLEST_SHARE * len(order)))
    sizes = np.arange(smallest, len(order) - smallest + 1)
    excess = np.cumsum(scores[order] - scores.mean())[sizes - 1]
    size = sizes[np.argmax(direction * excess / np.sqrt(sizes * (len(order) - sizes)))]
    return float(similarity[order[size - 1 : size + 1]].mean())


def measure(
    claim: Hypothesis, threshold: float, similarity: Floats, scores: Floats, rng: np.random.Generator
) -> Finding | None:
    """None if too few photos fall on one side.

    Attribute, direction and threshold are all fixed before these scores are seen, so the p-value already
    allows for everything that was tried.
    """
    shows = similarity > threshold
    with_it, without = scores[shows], scores[~shows]
    if min(len(with_it), len(without)) < _SMALLEST_GROUP:
        return None
    return Finding(
        claim.attribute,
        float(with_it.mean() - without.mean()),
        difference_interval(with_it, without),
        permutation_p_value(claim.direction * scores, shows, rng),
        len(with_it),
        len(without),
    )
