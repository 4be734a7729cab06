"""Where hypotheses come from."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple, Protocol

import numpy as np

from visaudit.arrays import Floats, Ints, unit_rows
from visaudit.reliance.pool import PhotoPool
from visaudit.reliance.records import Round


class Evidence(NamedTuple):
    """The only scores that a reasoner sees."""

    photos: Ints
    scores: Floats


class Reasoner(Protocol):
    def hypothesise(self, evidence: Evidence, earlier: Sequence[Round], count: int) -> list[str]:
        """Up to `count` attributes to test next, after reflecting on the earlier rounds."""


@dataclass(frozen=True)
class VocabularyReasoner:
    """Needs no language model: it proposes the words whose presence in a photo best predicts its score."""

    pool: PhotoPool

    def hypothesise(self, evidence: Evidence, earlier: Sequence[Round], count: int) -> list[str]:
        ranked = self._ranked_words(evidence.photos, evidence.scores)
        if not earlier:
            return [self.pool.words[index].text for index in ranked[:count]]

        # A claim fails either because it was vaguely put ("brown" for "brown dog") or because it was wrong.
        tried = {hypothesis.attribute for past in earlier for hypothesis in past.tested}
        reworded = self._untried_phrases(ranked, tried, count - count // 4)
        unexplained = self._unexplained(evidence, earlier[-1].claim.attribute)
        others = self._untried_phrases(
            self._ranked_words(evidence.photos, unexplained), tried | {*reworded}, count // 4
        )
        return reworded + others

    def _ranked_words(self, photos: Ints, scores: Floats) -> Ints:
        return np.argsort(-np.abs(self.pool.strength(self.pool.word_similarity[photos], scores)), kind="stable")

    def _untried_phrases(self, ranked: Ints, tried: set[str], count: int) -> list[str]:
        phrases = (self.pool.words[index].phrase(self.pool.concept) for index in ranked)
        return list(islice((phrase for phrase in phrases if phrase not in tried), count))

    def _unexplained(self, evidence: Evidence, attribute: str) -> Floats:
        similarity = self.pool.similarity([attribute])[evidence.photos, 0]
        direction = unit_rows(similarity - similarity.mean())
        return evidence.scores - direction * (direction @ evidence.scores)
