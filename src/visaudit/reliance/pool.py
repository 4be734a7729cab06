"""The photos that the agent experiments on, seen through an image–text model."""

import re
from collections.abc import Callable, Sequence

import numpy as np

from visaudit.arrays import Floats, unit_rows
from visaudit.data.words import Word
from visaudit.errors import InputError
from visaudit.stats.measures import correlations

MIN_PHOTOS = 24
TEMPLATE = "a photo of {}."
_SYNONYM_COSINE = 0.5


def require_enough_photos(count: int) -> None:
    if count < MIN_PHOTOS:
        raise InputError(
            f"{count} distinct photos are too few to find a reliance and confirm it. "
            f"Score at least {MIN_PHOTOS}; a few hundred is better"
        )


class PhotoPool:
    """Photos that all show `concept`. `words` leaves out the concept itself and its synonyms."""

    def __init__(
        self,
        embeddings: Floats,
        concept: str,
        words: Sequence[Word],
        embed: Callable[[Sequence[str]], Floats],
    ) -> None:
        # A copy of a photo could sit on both sides of the split, and confirm its own discovery.
        self.rows = np.sort(np.unique(embeddings, axis=0, return_index=True)[1])
        require_enough_photos(len(self.rows))
        self.concept = concept
        self._embeddings = embeddings[self.rows].astype(np.float64)
        self._embed = embed

        vectors = embed([word.text for word in words]).astype(np.float64)
        self._text_mean = vectors.mean(axis=0)
        self._concept = unit_rows(embed([concept])[0] - self._text_mean)
        distinct = unit_rows(vectors - self._text_mean) @ self._concept < _SYNONYM_COSINE
        distinct &= [not _stems(word.text) <= _stems(concept) for word in words]
        self.words = tuple(word for word, kept in zip(words, distinct, strict=True) if kept)
        self.word_similarity = self._similarity(vectors[distinct])
        self._typical_spread = float(np.median(self.word_similarity.std(axis=0)))

    def __len__(self) -> int:
        return len(self.rows)

    def similarity(self, phrases: Sequence[str]) -> Floats:
        """Photos × phrases: how much each photo shows what a phrase adds to the concept."""
        return self._similarity(self._embed(phrases))

    def strength(self, similarity: Floats, scores: Floats) -> Floats:
        """How well each column predicts the scores: a correlation, marked down for phrases that barely vary.

        "Snowboard" can track snow as closely as "snow" does, but only the thing shown moves its similarity far.
        """
        return correlations(similarity, scores, self._typical_spread)

    def _similarity(self, vectors: Floats) -> Floats:
        centred = vectors - self._text_mean
        return self._embeddings @ unit_rows(centred - np.outer(centred @ self._concept, self._concept)).T


def _stems(text: str) -> set[str]:
    return {re.sub(r"(es|s|e)$", "", token) for token in re.findall(r"\w+", text.lower())}
