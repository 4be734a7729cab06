"""The attributes that photos are screened for: words, simple measurements, and the columns of the user's table."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple, Self

import numpy as np

from visaudit.arrays import Bools, Floats, Ints, unit_rows
from visaudit.stats.regression import column_space
from visaudit.studies.reliance.method.attribute_scorer import AttributeScorer
from visaudit.studies.reliance.method.rules import presence

SMALLEST_SIDE = 4  # No cut leaves fewer photos than this on either side.
# An attribute is tried at the cuts that leave these shares of the photos above them. A word is seldom in most photos.
WORD_SHARES = np.array([0.03, 0.06, 0.12, 0.25, 0.5, 0.8])
_OTHER_SHARES = np.array([0.04, 0.12, 0.28, 0.5, 0.72, 0.88, 0.96])
_FINE_CUTS, _FEW_PHRASES = 20, 50
_OUTLYING = 0.02
# Attributes whose values correlate this much across the photos are taken to measure one thing.
_SAME_THING = 0.5


class Attribute(NamedTuple):
    """Something that each photo has more or less of. `values` is NaN where that is unknown.

    A column that holds categories gives an attribute for each `category`, whose values are 0 and 1. In a column of
    yes and no, `flag` says which of the two the category is.
    """

    name: str
    kind: Literal["word", "measurement", "column"]
    values: Floats
    category: str | None = None
    flag: bool | None = None


@dataclass(frozen=True)
class AttributeTable:
    """Every attribute at several cuts. A *candidate* is one attribute at one cut.

    Attributes:
        attributes: The words, in the scorer's order, and then the others.
        weights: For each attribute, how far its effects are believed, up to 1.
        is_own: Whether each attribute is one of the user's phrases.
        owners: For each candidate, the position of its attribute.
        present: How far each photo is above each candidate's cut, from 0 to 1, as photos × candidates.
    """

    attributes: tuple[Attribute, ...]
    weights: Floats
    is_own: Bools
    owners: Ints
    present: Floats

    @classmethod
    def of(
        cls, scorer: AttributeScorer, embeddings: Floats, others: Sequence[Attribute], own_words: Sequence[str] = ()
    ) -> Self:
        """Measure the scorer's words in the photos, and add the `others`. The model's scores play no part."""
        similarity = (embeddings @ scorer.word_directions.T).astype(np.float32)
        words = [Attribute(word.text, "word", values) for word, values in zip(scorer.words, similarity.T, strict=True)]
        # "Snowboard" can track snow as closely as "snow" does, but only the thing shown moves its similarity far.
        spread = similarity.std(axis=0)
        weights = spread / np.maximum(spread + np.median(spread), 1e-12)
        weights = np.append(weights / max(weights.max(), 1e-12), np.ones(len(others)))
        phrases = {text.casefold() for text in own_words}
        is_own = np.array([word.name.casefold() in phrases for word in words] + [False] * len(others))
        # A few of the user's phrases are as likely as the likeliest word. A whole word list is not.
        weights[is_own & (is_own.sum() <= _FEW_PHRASES)] = 1

        ordered, count = np.sort(similarity, axis=0), len(similarity)
        below = np.unique(np.rint((1 - WORD_SHARES) * count).clip(SMALLEST_SIDE, count - SMALLEST_SIDE)).astype(int)
        cuts = (ordered[below - 1] + ordered[below]) / 2
        present = [presence(similarity[:, None, :], cuts, spread).reshape(count, -1)]
        owners = [np.tile(np.arange(len(words)), len(below))]
        for place, attribute in enumerate(others, start=len(words)):
            present.append(above(attribute.values, cuts_of(attribute.values, _OTHER_SHARES)))
            owners.append(np.full(present[-1].shape[1], place))
        return cls((*words, *others), weights, is_own, np.concatenate(owners), np.hstack(present, dtype=np.float32))

    def likeness(self, attribute: int) -> Floats:
        """Return each attribute's correlation with this one, across the photos."""
        return self.standardised @ self.standardised[attribute]

    def unmeasured_part(self, values: Floats) -> Floats:
        """Return what is left of some values once the measurements and columns that track them are allowed for.

        Low contrast can all but decide how plainly a photo shows its class, and must not be adjusted away with that.
        """
        centred, others = unit_rows(values - values.mean()), self.standardised[~self.is_word]
        if not len(tracking := others[np.abs(others @ centred) >= _SAME_THING]):
            return centred
        basis = column_space(tracking.T)
        left = centred - basis @ (basis.T @ centred)
        return left if np.linalg.norm(left) >= _SAME_THING else np.zeros_like(left)

    def unlike(self, attribute: int) -> Bools:
        """Return whether each attribute measures something other than this one does."""
        return np.abs(self.likeness(attribute)) < _SAME_THING

    @cached_property
    def standardised(self) -> Floats:
        """The values as attributes × photos, centred and of length 1. An unknown value counts as the mean."""
        values = np.array([attribute.values for attribute in self.attributes], dtype=np.float32)
        known = ~np.isnan(values)
        means = np.nansum(values, axis=1) / known.sum(axis=1).clip(1)
        return unit_rows(np.where(known, values - means[:, None], 0)).astype(np.float32)

    @cached_property
    def is_word(self) -> Bools:
        """Whether each attribute is a word."""
        return np.array([attribute.kind == "word" for attribute in self.attributes])


def cuts_of(values: Floats, shares: Floats) -> Floats:
    """Return the cuts nearest to those that leave these shares of the known values above them. None splits a tie."""
    ordered = np.sort(values[~np.isnan(values)])
    places = np.flatnonzero(np.diff(ordered) > 0) + 1
    places = places[(places >= SMALLEST_SIDE) & (places <= len(ordered) - SMALLEST_SIDE)]
    if not len(places):
        return np.zeros(0)
    nearest = np.unique(places[np.abs(places[:, None] - (1 - shares) * len(ordered)).argmin(axis=0)])
    return (ordered[nearest - 1] + ordered[nearest]) / 2


def fine_cuts(values: Floats) -> Floats:
    """Return many cuts, some of them evenly spaced, since no quantile falls in the gap between two clear groups."""
    by_share = cuts_of(values, np.concatenate([WORD_SHARES, _OTHER_SHARES, np.linspace(0.02, 0.9, _FINE_CUTS)]))
    if len(by_share) < 2:
        return by_share
    return np.union1d(by_share, np.linspace(by_share[0], by_share[-1], _FINE_CUTS))


def above(values: Floats, cuts: Floats) -> Floats:
    """Return how far each value is above each cut, as values × cuts. An unknown value gets the others' mean."""
    known = ~np.isnan(values)
    if not len(cuts):
        return np.zeros((len(values), 0))
    spread = without_outliers(values[known]).std()
    present = presence(values[:, None], cuts, spread)
    return np.where(known[:, None], present, present[known].mean(axis=0))


def without_outliers(values: Floats) -> Floats:
    """Return the values with the few most extreme ones pulled in (winsorised), unless nothing else varies."""
    clipped = values.clip(*np.quantile(values, [_OUTLYING, 1 - _OUTLYING]))
    return clipped if np.ptp(clipped) else values
