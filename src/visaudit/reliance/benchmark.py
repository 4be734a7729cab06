"""Subjects whose reliance is known, because it was planted or shuffled away."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np

from visaudit.arrays import Bools, Floats
from visaudit.data.words import builtin_words
from visaudit.reliance.records import Finding
from visaudit.reliance.settings import BenchmarkSettings


@dataclass(frozen=True)
class Subject:
    """The agent is handed `scores` alone. `attribute` and `discount` are None where nothing was planted."""

    scores: Floats
    attribute: str | None = None
    discount: float | None = None


def benchmark_subjects(
    scores: Floats, attributes: Mapping[str, Bools], settings: BenchmarkSettings, rng: np.random.Generator
) -> Iterator[Subject]:
    """Built on a real model's scores.

    A planted subject multiplies them by 1 − discount wherever its attribute is absent. An unbiased one
    shuffles them across the photos, since no real model is itself free of reliances.
    """
    for attribute, present in attributes.items():
        for discount in settings.discounts:
            for _ in range(settings.repeats):
                yield Subject(np.where(present, scores, (1 - discount) * scores), attribute, discount)
    for _ in range(settings.unbiased_subjects):
        yield Subject(rng.permutation(scores))


@cache
def _compounds() -> list[str]:
    return [word.text for word in builtin_words() if " " in word.text]


def names_attribute(phrase: str, accepted_words: Sequence[str]) -> bool:
    """Whether the phrase uses an accepted word, or its plural or -ing form ("swim" accepts "swimming").

    Part of a compound in the word list does not count: "ice cream" names neither ice nor cream.
    """
    for compound in _compounds():
        if compound not in accepted_words:
            phrase = phrase.replace(compound, "")
    forms = (rf"\b{re.escape(word)}(e?s|{re.escape(word[-1:])}?(ing|y))?\b" for word in accepted_words)
    return any(re.search(form, phrase, re.IGNORECASE) for form in forms)


def recovers(findings: Sequence[Finding], accepted_words: Sequence[str]) -> bool:
    """Whether the top finding names the attribute and says that it raises the score."""
    return bool(findings) and findings[0].effect > 0 and names_attribute(findings[0].attribute, accepted_words)
