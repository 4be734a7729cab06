"""The one test that a claim must pass, on photos that played no part in choosing it."""

import numpy as np

from visaudit.arrays import Floats
from visaudit.reliance.records import Finding, Hypothesis
from visaudit.reliance.settings import AgentSettings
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


def doubt_about(finding: Finding, settings: AgentSettings) -> str | None:
    """Why a measured claim is not to be reported, if there is a reason."""
    if finding.p_value > settings.level:
        return f"was not confirmed at the {settings.level * 100:g}% level (p = {finding.p_value:.2g})"
    # A permutation test also answers to a small group that merely varies more.
    if finding.interval[0] <= 0 <= finding.interval[1]:
        return "has an effect whose 95% interval includes zero"
    if abs(finding.effect) < settings.min_effect:
        return f"has an effect of {finding.effect:.2g}, less than the {settings.min_effect:g} asked for"
    return None
