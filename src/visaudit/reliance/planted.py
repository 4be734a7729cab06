"""Subjects whose reliance is known, because it was planted in real scores or shuffled out of them."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from visaudit.arrays import Bools, Floats, Ints
from visaudit.data.words import loose_word
from visaudit.reliance.benchmark import Truth
from visaudit.reliance.lens import Lens
from visaudit.reliance.records import Conclusion, Hypothesis, Term
from visaudit.reliance.settings import PlantedSettings


@dataclass(frozen=True)
class Trial:
    """The agent is handed `scores` alone, for the pool's `rows`. Nothing is planted where `attributes` is empty."""

    variant: Literal["whole pool", "smaller pool", "answer removed"]
    scores: Floats
    rows: Ints
    attributes: tuple[str, ...] = ()
    join: Literal["and", "or"] = "and"
    discount: float | None = None
    met: Bools | None = None

    def truth(self, lens: Lens, accepted: Mapping[str, Sequence[str]]) -> Truth | None:
        """The threshold lies midway between the mean scores where the condition is met and where it is not."""
        if self.met is None:
            return None
        listed = {word.text: word for word in lens.words}
        words = (listed.get(name, loose_word(name)) for name in self.attributes)
        term = Term(tuple(Hypothesis(word.text, word.phrase(lens.concept)) for word in words), self.join)
        threshold = float(np.mean([self.scores[side].mean() for side in (self.met, ~self.met) if side.any()]))
        return Truth(Conclusion((term,)), [accepted[name] for name in self.attributes], threshold)


def discounted(scores: Floats, met: Bools, discount: float) -> Floats:
    return np.where(met, scores, (1 - discount) * scores)


def planted_trials(
    scores: Floats, attributes: Mapping[str, Bools], settings: PlantedSettings, rng: np.random.Generator
) -> Iterator[Trial]:
    """An unbiased subject has the scores shuffled across photos, since no real model is itself free of reliances."""
    everything = np.arange(len(scores))
    for discount in settings.discounts:
        for _ in range(settings.repeats):
            for name, met in attributes.items():
                planted = discounted(scores, met, discount)
                yield Trial("whole pool", planted, everything, (name,), "and", discount, met)
                for size in settings.pool_sizes:
                    if size < len(scores):
                        rows = rng.choice(len(scores), size, replace=False)
                        yield Trial("smaller pool", planted[rows], rows, (name,), "and", discount, met[rows])
                if settings.ablations:
                    yield Trial("answer removed", planted, everything, (name,), "and", discount, met)
            for pair in settings.pairs:
                first, second = (attributes[name] for name in pair)
                both, either = first & second, first | second
                yield Trial("whole pool", discounted(scores, both, discount), everything, pair, "and", discount, both)
                yield Trial(
                    "whole pool", discounted(scores, either, discount), everything, pair, "or", discount, either
                )
    for _ in range(settings.unbiased_subjects):
        yield Trial("whole pool", rng.permutation(scores), everything)
