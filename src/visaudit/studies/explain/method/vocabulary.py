"""The steps from candidate words to concept directions."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from visaudit.arrays import Floats, unit_rows


class Vocabulary(NamedTuple):
    """Named concepts, each with a unit vector."""

    names: tuple[str, ...]
    directions: Floats

    def strongest(self, embeddings: Floats, count: int) -> "Vocabulary":
        """Return the concepts with the largest mean absolute projection over the images, largest first."""
        strength = np.abs(embeddings @ self.directions.T).mean(axis=0)
        order = np.argsort(-strength, kind="stable")[:count]
        return Vocabulary(tuple(self.names[index] for index in order), self.directions[order])

    def reduced_to(self, basis: Floats) -> "Vocabulary":
        """Return the same concepts in the subspace that the columns of `basis` span."""
        return Vocabulary(self.names, unit_rows(self.directions @ basis))


def text_mean(vectors: Floats, class_vectors: Floats) -> Floats:
    """Return the mean that text embeddings are centred on.

    It includes the class names, because words centred on the words' mean alone would be linearly dependent.
    """
    return np.vstack([vectors, class_vectors]).mean(axis=0, dtype=np.float64)


def distinct_words(words: Sequence[str], vectors: Floats, class_vectors: Floats, max_cosine: float) -> Vocabulary:
    """Walk the words in order, dropping any too close to a class name or to a word already accepted."""
    vectors = unit_rows(vectors.astype(np.float64))
    cosines = vectors @ vectors.T
    blocked = (vectors @ unit_rows(class_vectors).T).max(axis=1) >= max_cosine
    accepted = []
    for index in range(len(words)):
        if not blocked[index]:
            accepted.append(index)
            blocked |= cosines[index] >= max_cosine
    directions = unit_rows(vectors[accepted] - text_mean(vectors, class_vectors))
    return Vocabulary(tuple(words[index] for index in accepted), directions)


def random_directions(like: Vocabulary, rng: np.random.Generator) -> Vocabulary:
    """Return the control for a vocabulary, which has as many directions but no meaning."""
    names = tuple(f"random {number}" for number in range(len(like.names)))
    return Vocabulary(names, unit_rows(rng.standard_normal(like.directions.shape)))


def word_subspace(words: Vocabulary, embeddings: Floats, dimensions: int | None) -> Floats:
    """Return orthonormal columns for the directions in which the words vary most, or for the whole space.

    Where there are fewer words than dimensions, the rest are those in which the images vary most.
    """
    if dimensions is None:
        return np.eye(words.directions.shape[1])
    scatter = words.directions.T @ words.directions + 1e-6 * np.cov(embeddings, rowvar=False)
    return np.linalg.eigh(scatter)[1][:, ::-1][:, :dimensions]
