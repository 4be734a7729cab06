"""Which words some photos show, and how strongly each photo shows them."""

from typing import NamedTuple, Self

import numpy as np

from visaudit.arrays import Bools, Floats, Ints

_SHOWN_FROM = 2.5  # The salience from which a photo shows a word.
_FEWEST_PHOTOS, _LEAST_SHARE = 3, 0.02
_BACKGROUND = 0.2  # So much of a word's range of salience is taken for noise.
_ROWS_AT_ONCE = 2000


def salience(embeddings: Floats, word_vectors: Floats, reference: Floats) -> Floats:
    """Return photos × words: how far a word's cosine lies above the reference words' mean, in standard deviations.

    Each photo is its own yardstick, since encoders and photos differ in the range of their cosines.
    """
    parts = []
    for part in np.array_split(embeddings, len(embeddings) // _ROWS_AT_ONCE + 1):
        usual = part @ reference.T
        spread = usual.std(axis=1, keepdims=True).clip(1e-9)
        parts.append((part @ word_vectors.T - usual.mean(axis=1, keepdims=True)) / spread)
    return np.vstack(parts)


class PresenceScale(NamedTuple):
    """Each word's salience in photos that lack it (the lower quartile) and in the few that show it best."""

    low: Floats
    high: Floats

    @classmethod
    def fit(cls, saliences: Floats) -> Self:
        """Measure the scale on photos × words."""
        best = min(len(saliences), max(_FEWEST_PHOTOS, round(_LEAST_SHARE * len(saliences))))
        return cls(np.quantile(saliences, 0.25, axis=0), np.sort(saliences, axis=0)[-best])

    @property
    def shown(self) -> Bools:
        """Whether each word is shown by at least three of the photos, and by 2% of them."""
        return self.high >= _SHOWN_FROM

    def presence(self, saliences: Floats, words: Ints) -> Floats:
        """Return the presence of some words, from 0 to 1, given photos × those words."""
        position = (saliences - self.low[words]) / (self.high - self.low)[words].clip(1e-9)
        return np.clip((position - _BACKGROUND) / (1 - _BACKGROUND), 0, 1)
