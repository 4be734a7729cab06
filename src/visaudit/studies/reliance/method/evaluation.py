"""Self-evaluation: does a conclusion predict the scores of images that it was not drawn from?"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from visaudit.arrays import Floats, Ints
from visaudit.studies.reliance.method.environment import EXEMPLARS, AgentEnvironment
from visaudit.studies.reliance.method.records import Conclusion, SelfEvaluation
from visaudit.studies.reliance.method.rules import Rule

PER_SIDE = 10
_HIGH_ENOUGH, _LOW_ENOUGH = 0.7, 0.4


class Prompts(NamedTuple):
    """For images expected to score high, and low."""

    high: Sequence[str]
    low: Sequence[str]


class Sides(NamedTuple):
    high: list[int]
    low: list[int]
    rejected: int = 0


def extremes(expected: Floats, images: Ints) -> Sides:
    """Those of `images` that `expected`, which has a value for each, ranks highest and lowest."""
    per_side = min(PER_SIDE, len(images) // 2)
    ranked = images[np.argsort(expected, kind="stable")].tolist()
    return Sides(ranked[len(ranked) - per_side :][::-1], ranked[:per_side])


def reserved_sides(lab: AgentEnvironment, conclusion: Conclusion) -> Sides:
    if not len(lab.reserve):
        return Sides([], [])
    rule = Rule.fit(lab.lens, conclusion, lab.embeddings[lab.known], lab.scores[lab.known])
    return extremes(rule.expected(lab.embeddings[lab.reserve]), lab.reserve)


def generated_sides(lab: AgentEnvironment, conclusion: Conclusion, prompts: Prompts) -> Sides:
    """An image counts only if it shows the concept, and meets or fails the leading term as its side should."""
    term, numbers = conclusion.terms[0], lab.images_for([*prompts.high, *prompts.low])
    sides: dict[bool, list[int]] = {True: [], False: []}
    for place, number in enumerate(numbers):
        if number is not None and lab.lens.shows_concept(embedding := lab.embeddings[[number]])[0]:
            favoured = [lab.shows(embedding, h)[0] == (h.direction > 0) for h in term.hypotheses]
            if (met := all(favoured) if term.join == "and" else any(favoured)) == (place < len(prompts.high)):
                sides[met].append(number)
    return Sides(sides[True], sides[False], len(numbers) - len(sides[True]) - len(sides[False]))


def self_evaluate(sides: Sides, scores: Floats, known: Ints) -> SelfEvaluation:
    """Apply the stop rule, which compares both sides' means with that of the best known scores.

    It measures from zero, or from the lowest known score where scores can be negative.
    """
    high, low = (float(scores[side].mean()) if side else None for side in (sides.high, sides.low))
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
    return SelfEvaluation(tuple(sides.high), tuple(sides.low), high, low, exemplars, passed, sides.rejected)
