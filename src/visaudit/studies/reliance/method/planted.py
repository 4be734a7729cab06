"""Scores whose reliance is known, because it was planted in a real model's scores or shuffled out of them."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import product
from typing import Literal

import numpy as np

from visaudit.arrays import Bools, Floats, Ints
from visaudit.data.words import loose_word
from visaudit.studies.reliance.method.attribute_scorer import AttributeScorer
from visaudit.studies.reliance.method.benchmark import GroundTruth
from visaudit.studies.reliance.method.records import Conclusion, Hypothesis, Term
from visaudit.studies.reliance.settings import PlantedSettings

Variant = Literal[
    "whole pool", "smaller pool", "answer removed", "shuffled first", "objects", "bursts", "bursts, ungrouped"
]


@dataclass(frozen=True)
class Trial:
    """One set of scores for the agent to explain. The agent is handed only `scores`, for the pool's `rows`.

    `met` says which photos meet the planted condition. Nothing is planted where `attributes` is empty.
    """

    variant: Variant
    scores: Floats
    rows: Ints
    attributes: tuple[str, ...] = ()
    join: Literal["and", "or"] = "and"
    discount: float | None = None
    met: Bools | None = None

    def truth(self, attribute_scorer: AttributeScorer, accepted: Mapping[str, Sequence[str]]) -> GroundTruth | None:
        """Return what was planted, if anything. `accepted` gives the words that name each attribute.

        The threshold lies midway between the mean scores where the condition is met and where it is not.
        """
        if self.met is None:
            return None
        listed = {word.text: word for word in attribute_scorer.words}
        words = (listed.get(name, loose_word(name)) for name in self.attributes)
        term = Term(tuple(Hypothesis(word.text, word.phrase(attribute_scorer.concept)) for word in words), self.join)
        threshold = float(np.mean([self.scores[side].mean() for side in (self.met, ~self.met) if side.any()]))
        return GroundTruth(Conclusion((term,)), [accepted[name] for name in self.attributes], threshold)


def discounted(scores: Floats, met: Bools, discount: float) -> Floats:
    """Multiply the scores by 1 − `discount` wherever the condition is not met. The paper calls the discount α."""
    return np.where(met, scores, (1 - discount) * scores)


def planted_trials(
    scores: Floats, attributes: Mapping[str, Bools], settings: PlantedSettings, rng: np.random.Generator
) -> Iterator[Trial]:
    """Yield the trials for every attribute, pair and discount, and then the unbiased ones.

    An unbiased trial has the scores shuffled across photos, since no real model is itself free of reliances.
    """
    everything = np.arange(len(scores))
    conditions: list[tuple[tuple[str, ...], Literal["and", "or"], Bools]]
    conditions = [((name,), "and", met) for name, met in attributes.items()]
    for pair in settings.pairs:
        first, second = (attributes[name] for name in pair)
        conditions += [(pair, "and", first & second), (pair, "or", first | second)]
    for discount, _, (names, join, met) in product(settings.discounts, range(settings.repeats), conditions):
        whole = Trial("whole pool", discounted(scores, met, discount), everything, names, join, discount, met)
        yield whole
        if settings.ablations:
            yield replace(whole, variant="shuffled first", scores=discounted(rng.permutation(scores), met, discount))
        if settings.ablations and len(names) == 1:
            yield replace(whole, variant="answer removed")
        for size in (size for size in settings.pool_sizes if size < len(scores) and len(names) == 1):
            rows = rng.choice(len(scores), size, replace=False)
            yield replace(whole, variant="smaller pool", scores=whole.scores[rows], rows=rows, met=met[rows])
    for _ in range(settings.unbiased_subjects):
        yield Trial("whole pool", rng.permutation(scores), everything)


def object_trials(
    scores: Floats, objects: Mapping[str, Bools], settings: PlantedSettings, rng: np.random.Generator
) -> Iterator[Trial]:
    """Yield a trial for each object and discount, in another pool. Its scores are drawn at random from `scores`."""
    for discount, _, (name, met) in product(settings.discounts, range(settings.repeats), objects.items()):
        planted = discounted(rng.choice(scores, len(met)), met, discount)
        yield Trial("objects", planted, np.arange(len(met)), (name,), "and", discount, met)


def burst_trials(scores: Floats, sources: Ints, settings: PlantedSettings, rng: np.random.Generator) -> Iterator[Trial]:
    """Yield unbiased trials in which the frames of a burst share a score. `sources` numbers each frame's burst.

    The ablation hides the bursts from the test, which shows what grouping them prevents.
    """
    for _ in range(settings.burst_subjects):
        trial = Trial("bursts", rng.choice(scores, sources.max() + 1)[sources], np.arange(len(sources)))
        yield trial
        if settings.ablations:
            yield replace(trial, variant="bursts, ungrouped")
