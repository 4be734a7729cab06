"""The record of which images have which explanation."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from scipy import sparse

from visaudit.arrays import Ints
from visaudit.studies.explain.method.explanations import Explanations, Kind, PooledExplanations


class SignedSet(NamedTuple):
    """A set of concepts with a sign for each, which is the identity of an explanation."""

    concepts: Ints
    signs: Ints

    def words(self, names: Sequence[str], sign: int) -> list[str]:
        """Return the names of the concepts that have this sign."""
        return [names[concept] for concept in self.concepts[self.signs == sign]]


@dataclass(frozen=True)
class Incidence:
    """An incidence matrix with a row per distinct explanation and a column per image.

    The commonest explanation comes first. Ties go to shorter ones, then to earlier concepts.
    """

    matrix: sparse.csr_array  # Explanations × images.
    images: Ints  # Those that were searched, which all shares are of.
    keys: Ints
    sizes: Ints
    pooled: PooledExplanations
    examples: Ints  # Where in `pooled` each explanation occurs.

    @classmethod
    def of(cls, explanations: Explanations, kind: Kind, images: Ints | None = None) -> Self:
        """Tabulate the explanations of one kind, for all the images or for the given ones."""
        pooled = explanations.pooled(kind)
        sets, rows = pooled.sets, np.arange(len(pooled.images))
        rows = rows if images is None else rows[np.isin(pooled.images, images)]
        keys, first, which, counts = np.unique(
            sets.keys(pooled.signs)[rows], return_index=True, return_inverse=True, return_counts=True
        )
        examples = rows[first]
        starts, sizes = sets.starts()[examples], sets.sizes[examples]
        order = np.lexsort((sets.members[starts + sizes - 1], sets.members[starts], sizes, -counts))
        entries = (np.ones(len(rows), np.int32), (np.argsort(order)[which], pooled.images[rows]))
        matrix = sparse.csr_array(entries, shape=(len(keys), explanations.images))
        explained = np.array(explanations.explained(), dtype=np.int64)
        return cls(
            matrix,
            explained if images is None else np.intersect1d(explained, images),
            keys[order],
            sizes[order],
            pooled,
            examples[order],
        )

    def __len__(self) -> int:
        return len(self.keys)

    @property
    def counts(self) -> Ints:
        """The number of images that have each explanation."""
        return np.diff(self.matrix.indptr)

    def explanation(self, row: int) -> SignedSet:
        """Return the explanation in a row."""
        members = self._starts[self.examples[row]] + np.arange(self.sizes[row])
        return SignedSet(self.pooled.sets.members[members], self.pooled.signs[members])

    def greedy_cover(self, most: int) -> list[tuple[int, int]]:
        """Return up to `most` rows by greedy set cover, each with the number of images covered so far."""
        uncovered = np.ones(self.matrix.shape[1], np.int32)
        chosen: list[tuple[int, int]] = []
        while len(chosen) < most and (gains := self.matrix @ uncovered).any():
            row = int(gains.argmax())
            uncovered[self.matrix[[row]].indices] = 0
            chosen.append((row, int((uncovered == 0).sum())))
        return chosen

    @cached_property
    def _starts(self) -> Ints:
        return self.pooled.sets.starts()
