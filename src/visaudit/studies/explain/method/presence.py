"""Which words some photos show, and how strongly each photo shows them.

A word's *salience* in a photo is how far their cosine lies above that photo's mean over the reference words, in
standard deviations. Its *contrast* is the same for the photo's difference from the average photo. Neither is enough
alone: "rocket" is salient in every photo of a dog, being a dog's name, and "submarine" has contrast in any of water.
Both use text vectors that are centred on the reference words' mean, or a plain word such as "brown" would never lead.
"""

from typing import NamedTuple, Self

import numpy as np

from visaudit.arrays import Bools, Floats, Ints, unit_rows

_LEAST_SALIENCE, _LEAST_CONTRAST, _BEST_WORDS = 1.5, 2.0, 5
_LEAST_CONTRAST_ALONE = 2.5
_FEWEST_PHOTOS, _LEAST_SHARE, _CLEAREST_SHARE = 3, 0.01, 0.02
_ROWS_AT_ONCE = 2000


class Candidates(NamedTuple):
    """The words to choose from, with their text embeddings and those of the reference words."""

    names: tuple[str, ...]
    vectors: Floats
    given: Bools  # The user's own words.
    reference: Floats


class WordPresence(NamedTuple):
    """Which candidates a set of photos shows, and the scale on which their presence is read."""

    candidates: Candidates
    average_photo: Floats
    shown: Bools
    low: Floats  # Each word's contrast in the photos that lack it, which is its lower quartile.
    high: Floats  # The same in the few photos that show it most clearly.

    @classmethod
    def fit(cls, embeddings: Floats, candidates: Candidates) -> Self:
        """Count a word as shown if, in three of the photos and 1% of them, it stands out and is among the five best.

        It must also be the best word for those photos together, which a word that only follows another is not.
        A user's own word needs only its contrast, since it may name a detail that no caption would begin with.
        """
        count, average = len(embeddings), embeddings.mean(axis=0)
        salience, contrast = (
            _standard_scores(photos, candidates.vectors, candidates.reference)
            for photos in (embeddings, embeddings - average)
        )
        both = salience + contrast
        best = both >= np.sort(both, axis=1)[:, -_BEST_WORDS:][:, :1]
        shows = best & (salience >= _LEAST_SALIENCE) & (contrast >= _LEAST_CONTRAST)
        enough = enough_photos(count)
        often = np.flatnonzero(shows.sum(axis=0) >= enough)
        together = shows[:, often].T @ both
        shown = candidates.given & ((contrast >= _LEAST_CONTRAST_ALONE).sum(axis=0) >= enough)
        shown[often] |= together[np.arange(len(often)), often] >= together.max(axis=1)
        high = np.sort(contrast, axis=0)[-max(_FEWEST_PHOTOS, round(_CLEAREST_SHARE * count)) :][0]
        return cls(candidates, average, shown, np.quantile(contrast, 0.25, axis=0), high)

    def contrast(self, embeddings: Floats, words: Ints) -> Floats:
        """Return the contrast of some of the candidates, as photos × words."""
        centred = embeddings - self.average_photo
        return _standard_scores(centred, self.candidates.vectors[words], self.candidates.reference)

    def presence(self, embeddings: Floats, words: Ints) -> Floats:
        """Return their presence, which runs from 0 to 1."""
        position = (self.contrast(embeddings, words) - self.low[words]) / (self.high - self.low)[words].clip(1e-9)
        return np.clip(position, 0, 1).astype(np.float64)


def enough_photos(count: int) -> float:
    """Return how many of so many photos must show a word."""
    return max(_FEWEST_PHOTOS, _LEAST_SHARE * count)


def _standard_scores(embeddings: Floats, word_vectors: Floats, reference: Floats) -> Floats:
    centre, parts = reference.mean(axis=0), []
    word_vectors, reference = unit_rows(word_vectors - centre), unit_rows(reference - centre)
    for part in np.array_split(embeddings, len(embeddings) // _ROWS_AT_ONCE + 1):
        usual = part @ reference.T
        spread = usual.std(axis=1, keepdims=True).clip(1e-9)
        parts.append((part @ word_vectors.T - usual.mean(axis=1, keepdims=True)) / spread)
    return np.vstack(parts)
