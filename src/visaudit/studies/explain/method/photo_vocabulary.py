"""A small vocabulary that the photos show, and what erasing each of its words does to a model's logits.

The logits are regressed on the words' presence. Erasing a word takes away its term and keeps the rest, the residual
included, so with nothing erased the logits are the model's own. Words are chosen and fitted within the split's strata.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from visaudit.arrays import Floats, Ints
from visaudit.errors import InputError
from visaudit.stats.measures import r_squared
from visaudit.stats.regression import AffineMap, fit_affine
from visaudit.studies.explain.method.alignment import RoundTrip
from visaudit.studies.explain.method.presence import Candidates, WordPresence
from visaudit.studies.explain.method.problem import Problem
from visaudit.studies.explain.method.selection import select_words
from visaudit.studies.explain.method.split import Split

MOST_WORDS, MOST_CLASSES = 24, 1000
_PHOTOS_PER_WORD, _MOST_TO_FIT = 5, 1500
_PRESENT_FROM = 0.25
_RIDGE = 0.05
_ROWS_AT_ONCE = 512  # A model can have tens of thousands of classes.


@dataclass(frozen=True)
class WordRegression:
    """The regression of the logits on the presence of a few words, or of random directions."""

    names: tuple[str, ...]
    presence: Floats  # Photos × words.
    fitted: AffineMap  # Presence → logits.
    logits: Floats
    fit_rows: Ints

    @classmethod
    def fit(cls, names: Sequence[str], presence: Floats, logits: Floats, split: Split, rows: Ints) -> Self:
        """Fit the regression on some rows."""
        weight = fit_affine(split.centred(presence[rows], rows), logits[rows], _RIDGE).weight
        bias = logits[rows].mean(axis=0, dtype=np.float64) - weight @ presence[rows].mean(axis=0)
        return cls(tuple(names), presence, AffineMap(weight, bias), logits, rows)

    def strengths(self, rows: Ints) -> Floats:
        """Return what erasure takes from each word's presence.

        A word that a photo shows is removed. One that it lacks, which has a negative strength, is raised to its mean.
        """
        presence, sample = self.presence[rows], self.presence[self.fit_rows]
        lack = np.where(sample >= _PRESENT_FROM, sample, 0).mean(axis=0).clip(1e-9)
        return np.where(presence >= _PRESENT_FROM, presence, -lack)

    def problem(self, rows: Ints, normalise: bool = False) -> Problem:
        """Return the problem of explaining some photos. It has an axis per word, and the residual in further axes."""
        words, classes = len(self.names), self.logits.shape[1]

        def residual(part: Ints) -> Floats:
            return self.logits[part] - self.fitted(self.strengths(part))

        # On the scale of a word's presence, or LEACE's shrinkage would swamp the words.
        scale = max(float(np.linalg.norm(fit_residual := residual(self.fit_rows), axis=1).mean()), 1e-9)
        return Problem(
            np.hstack([self.strengths(rows), residual(rows) / scale]),
            np.eye(words, words + classes),
            self.names,
            AffineMap(np.hstack([self.fitted.weight, scale * np.eye(classes)]), self.fitted.bias),
            np.hstack([self.strengths(self.fit_rows), fit_residual / scale]),
            normalise,
        )

    def quality(self, part: str, rows: Ints) -> RoundTrip:
        """Return how well the words alone give these photos' logits and predictions, when fitted across all strata."""
        across = fit_affine(self.presence[self.fit_rows], self.logits[self.fit_rows], _RIDGE)
        rebuilt, logits = across(self.presence[rows]), self.logits[rows]
        kept = float((rebuilt.argmax(axis=1) == logits.argmax(axis=1)).mean())
        return RoundTrip(part, len(rows), float(np.square(rebuilt - logits).mean()), r_squared(rebuilt, logits), kept)


class PhotoVocabulary(NamedTuple):
    """The words' regression, and the same for each draw of random directions."""

    words: WordRegression
    controls: list[WordRegression]
    absent: frozenset[str]  # Those of the user's words that the photos do not show.


def photo_vocabulary(
    embeddings: Floats, logits: Floats, candidates: Candidates, split: Split, most: int, draws: int, seed: int
) -> PhotoVocabulary:
    """Choose up to `most` words that the photos show, and draw the control. Held-out photos' logits play no part.

    A draw has a random direction for each candidate, with that candidate's values of presence in the order of the
    photos along the direction. So it differs from the words only in having no meaning.
    """
    words = WordPresence.fit(embeddings[split.order[: 2 * _MOST_TO_FIT]], candidates)
    eligible = np.flatnonzero(words.shown | candidates.given)
    rows = split.order[split.choosing[split.order]][:_MOST_TO_FIT]
    most = min(most, MOST_WORDS, max(2, len(rows) // _PHOTOS_PER_WORD))
    targets = split.centred(_contenders(logits[rows]), rows)
    presence, contrast = words.presence(embeddings[rows], eligible), words.contrast(embeddings[rows], eligible)
    chosen = eligible[select_words(split.centred(presence, rows), targets, most, contrast, last=~words.shown[eligible])]
    if not len(chosen):
        raise InputError(
            "no words suit these images, and you can give your own with --words. Name what tells them apart"
        )
    names = [candidates.names[word] for word in chosen]
    everywhere = words.presence(embeddings, chosen)

    rng, levels, controls = np.random.default_rng(seed), np.sort(presence, axis=0), []
    for _ in range(draws):
        directions = rng.standard_normal((embeddings.shape[1], len(eligible)))
        projections = embeddings[rows] @ directions
        ranks = projections.argsort(axis=0).argsort(axis=0)
        picked = select_words(split.centred(np.take_along_axis(levels, ranks, axis=0), rows), targets, most)
        columns = [np.interp(embeddings @ directions[:, j], np.sort(projections[:, j]), levels[:, j]) for j in picked]
        numbered = [f"random {j}" for j in picked]
        controls.append(WordRegression.fit(numbered, np.stack(columns, axis=1), logits, split, rows))
    absent = frozenset(candidates.names[word] for word in chosen if not words.shown[word])
    return PhotoVocabulary(WordRegression.fit(names, everywhere, logits, split, rows), controls, absent)


def likeliest_classes(features: Floats, head: Callable[[Floats], Floats]) -> Ints:
    """Return all the classes or, if there are too many, those that come nearest to being predicted."""
    if (classes := head(features[:1]).shape[1]) <= MOST_CLASSES:
        return np.arange(classes)
    nearest: Floats = np.full(classes, -np.inf)
    for part in np.array_split(features, len(features) // _ROWS_AT_ONCE + 1):
        logits = head(part)
        nearest = np.maximum(nearest, (logits - logits.max(axis=1, keepdims=True)).max(axis=0))
    return np.union1d(np.argsort(-nearest, kind="stable")[:MOST_CLASSES], np.flatnonzero(nearest == 0))


def _contenders(logits: Floats) -> Floats:
    """Return the centred logits of the classes that come first or second, weighted by how often they do."""
    classes, counts = np.unique(np.argsort(-logits, axis=1)[:, :2], return_counts=True)
    contenders = logits[:, classes].astype(np.float64)
    return (contenders - np.average(contenders, axis=1, weights=counts)[:, None]) * np.sqrt(counts)
