"""Self-evaluation (Li et al. 2025), which checks that a conclusion predicts the scores of fresh images."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from visaudit.arrays import Floats, Ints
from visaudit.studies.reliance.method.environment import EXEMPLARS, AgentEnvironment
from visaudit.studies.reliance.method.records import Conclusion, SelfEvaluation
from visaudit.studies.reliance.method.rules import Rule

PER_SIDE = 10
# The stop rule's bounds on the two sides' mean scores, as shares of the exemplars' mean.
_HIGH_ENOUGH, _LOW_ENOUGH = 0.7, 0.4


class Prompts(NamedTuple):
    """A generator's prompts for images that are expected to score high, and for those expected to score low."""

    high: Sequence[str]
    low: Sequence[str]


class EvaluationImages(NamedTuple):
    """The numbers of the images expected to score high and low. `rejected` counts those that missed their prompt."""

    high: list[int]
    low: list[int]
    rejected: int = 0


def extremes(expected: Floats, images: Ints) -> EvaluationImages:
    """Return the images with the highest and the lowest `expected` values. It has one value for each image."""
    per_side = min(PER_SIDE, len(images) // 2)
    ranked = images[np.argsort(expected, kind="stable")].tolist()
    return EvaluationImages(ranked[len(ranked) - per_side :][::-1], ranked[:per_side])


def reserved_images(env: AgentEnvironment, conclusion: Conclusion) -> EvaluationImages:
    """Return the reserved photos that the conclusion ranks highest and lowest."""
    if not len(env.reserved):
        return EvaluationImages([], [])
    rule = Rule.fit(env.attribute_scorer, conclusion, env.embeddings[env.known], env.scores[env.known])
    return extremes(rule.expected(env.embeddings[env.reserved]), env.reserved)


def generated_images(env: AgentEnvironment, conclusion: Conclusion, prompts: Prompts) -> EvaluationImages:
    """Generate an image for each prompt, and return those that are usable.

    An image counts only if it shows the concept, and meets or fails the leading term as its side should.
    """
    term, numbers = conclusion.terms[0], env.images_for([*prompts.high, *prompts.low])
    sides: dict[bool, list[int]] = {True: [], False: []}
    for place, number in enumerate(numbers):
        if number is not None and env.attribute_scorer.shows_concept(embedding := env.embeddings[[number]])[0]:
            favoured = [env.shows(embedding, h)[0] == (h.direction > 0) for h in term.hypotheses]
            if (met := all(favoured) if term.join == "and" else any(favoured)) == (place < len(prompts.high)):
                sides[met].append(number)
    return EvaluationImages(sides[True], sides[False], len(numbers) - len(sides[True]) - len(sides[False]))


def self_evaluate(images: EvaluationImages, scores: Floats, known: Ints) -> SelfEvaluation:
    """Apply the stop rule, which compares both sides' mean scores with that of the best known images.

    Scores are measured from zero, or from the lowest known score where they can be negative.
    """
    high, low = (float(scores[side].mean()) if side else None for side in (images.high, images.low))
    exemplars = float(np.sort(scores[known])[-EXEMPLARS:].mean()) if len(known) else 0.0
    floor = float(scores[known].min(initial=0.0))
    span = exemplars - floor
    passed = (
        high is not None
        and low is not None
        and span > 0
        and high - floor >= _HIGH_ENOUGH * span
        and low - floor <= _LOW_ENOUGH * span
    )
    return SelfEvaluation(tuple(images.high), tuple(images.low), high, low, exemplars, passed, images.rejected)
