"""What an image–text model sees in images of a concept, beyond the concept itself."""

import copy
import re
from collections.abc import Callable, Sequence
from typing import Self

import numpy as np

from visaudit.arrays import Bools, Floats, unit_rows
from visaudit.data.words import Word
from visaudit.errors import InputError
from visaudit.studies.reliance.method.backends import ImageTextEncoder
from visaudit.studies.reliance.method.records import Hypothesis

SYNONYM_COSINE = 0.5
# In standard deviations above the image's similarity to the average word.
SHOWN_FROM, _SEEN_FROM = 0.7, 1.5
_SEEN_IN = 0.03
_KINDS_OF_PERSON = frozenset(
    ("man", "woman", "male", "female", "boy", "girl", "child", "teenager", "young", "young person", "old person")
)


class AttributeScorer:
    """`words` leaves out the concept and its synonyms."""

    def __init__(self, vision: ImageTextEncoder, concept: str, words: Sequence[Word]) -> None:
        self.vision, self.concept = vision, concept
        vectors = vision.texts([word.text for word in words])
        self._text_mean = vectors.mean(axis=0)
        self._concept = unit_rows(vision.texts([concept])[0] - self._text_mean)
        self._centred = dict(zip((word.text for word in words), unit_rows(vectors - self._text_mean), strict=True))
        self.words = tuple(word for word in words if not self.is_concept(word.text))
        if len(self.words) < 2:
            raise InputError(f"the encoder cannot tell '{concept}' from other words. Choose another encoder")
        self.word_directions = self.directions([word.text for word in self.words])

    def without(self, unwanted: Callable[[str], bool]) -> Self:
        kept, lens = np.array([not unwanted(word.text) for word in self.words]), copy.copy(self)
        lens.words = tuple(word for word, keep in zip(self.words, kept, strict=True) if keep)
        lens.word_directions = self.word_directions[kept]
        return lens

    def unseen_words(self, embeddings: Floats) -> set[str]:
        """Those that stand out in next to none of these images. Scores play no part, so a test is not flattered."""
        best = np.quantile(self._prominences(embeddings), 1 - _SEEN_IN, axis=0)
        return {word.text for word, own in zip(self.words, best, strict=True) if own < _SEEN_FROM}

    def marks_of(self, these: Floats, others: Floats, count: int) -> list[str]:
        """Words that stand out in these images, and do so much more than in the others."""
        here, there = (self._prominences(embeddings).mean(axis=0) for embeddings in (these, others))
        marks = [
            word
            for word in np.argsort(there - here, kind="stable")
            if here[word] >= max(_SEEN_FROM, there[word] + SHOWN_FROM)
        ]
        return [self.words[word].text for word in marks[:count]]

    def is_concept(self, text: str) -> bool:
        if _stems(text) <= _stems(self.concept):
            return True
        (closeness,) = self.closeness([text])
        # "Woman" is as close to "person" as a synonym would be, and is just what an audit must be able to find.
        kind_of_person = text in _KINDS_OF_PERSON and closeness < self.closeness(["person"])[0]
        return bool(closeness >= SYNONYM_COSINE and not kind_of_person)

    def closeness(self, texts: Sequence[str]) -> Floats:
        """Each text's cosine with the concept."""
        return self._embed(texts) @ self._concept

    def directions(self, phrases: Sequence[str]) -> Floats:
        """What each phrase adds to the concept."""
        centred = self._embed(phrases)
        return unit_rows(centred - np.outer(centred @ self._concept, self._concept))

    def measures(self, hypotheses: Sequence[Hypothesis]) -> Floats:
        """Between the bare attribute, which is the sharper, and its phrase, which ties it to the concept."""
        bare, phrased = ([getattr(own, form) for own in hypotheses] for form in ("attribute", "phrase"))
        return unit_rows(self.directions(bare) + self.directions(phrased))

    def similarity(self, embeddings: Floats, phrases: Sequence[str]) -> Floats:
        """Images × phrases."""
        return embeddings @ self.directions(phrases).T

    def clarity(self, embeddings: Floats) -> Floats:
        """How plainly each image shows the concept. "Biscuit", being a dog's name, rises with it."""
        return embeddings @ self._concept

    def shows_concept(self, embeddings: Floats) -> Bools:
        return self.prominence(embeddings, self._concept) >= SHOWN_FROM

    def prominence(self, embeddings: Floats, direction: Floats) -> Floats:
        """How far a direction stands out among all words in each image. Needs no other image to compare with."""
        words = embeddings @ self.word_directions.T
        return (embeddings @ direction - words.mean(axis=1)) / np.maximum(words.std(axis=1), 1e-12)

    def _prominences(self, embeddings: Floats) -> Floats:
        words = embeddings @ self.word_directions.T
        return (words - words.mean(axis=1, keepdims=True)) / np.maximum(words.std(axis=1, keepdims=True), 1e-12)

    def _embed(self, texts: Sequence[str]) -> Floats:
        if new := [text for text in dict.fromkeys(texts) if text not in self._centred]:
            self._centred.update(zip(new, unit_rows(self.vision.texts(new) - self._text_mean), strict=True))
        return np.array([self._centred[text] for text in texts])


def _stems(text: str) -> set[str]:
    return {re.sub(r"(es|s|e)$", "", token) for token in re.findall(r"\w+", text.lower())} - {"a", "an", "th"}
