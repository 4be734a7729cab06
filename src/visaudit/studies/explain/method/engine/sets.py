"""Sets of concepts, packed into flat arrays because one search can find millions."""

from collections.abc import Sequence
from functools import cache
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from visaudit.arrays import Ints

# What is known about a set's proper subsets.
MINIMAL, UNPROVEN, REDUCIBLE = 1, 0, -1


class ConceptSets(NamedTuple):
    """A list of sets of concepts, with what has been proven about each."""

    members: Ints  # Each set's concepts in ascending order, laid end to end.
    sizes: Ints
    status: Ints
    queries: int = 0  # How many sets the search tested, without counting proofs.

    @classmethod
    def of(cls, sets: Sequence[Sequence[int] | Ints], status: int = MINIMAL) -> Self:
        """Pack lists of concepts, which all get the same status."""
        members = np.array([member for concepts in sets for member in concepts], dtype=np.int32)
        return cls(members, np.array(list(map(len, sets)), np.int32), np.full(len(sets), status, np.int8))

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        """Return the sets of all the parts, in order."""
        members, sizes, status = (np.concatenate([part[field] for part in (cls.of([]), *parts)]) for field in range(3))
        return cls(members, sizes, status, sum(part.queries for part in parts))

    def starts(self) -> Ints:
        """Return where each set begins in `members`."""
        return np.cumsum(self.sizes, dtype=np.int64) - self.sizes

    def take(self, rows: Ints) -> Self:
        """Return the sets at the given positions."""
        sizes = self.sizes[rows]
        shift = np.repeat(self.starts()[rows] - (np.cumsum(sizes) - sizes), sizes)
        return self._replace(members=self.members[np.arange(len(shift)) + shift], sizes=sizes, status=self.status[rows])

    def lists(self) -> list[list[int]]:
        """Return each set as a list of concepts."""
        return [
            self.members[start : start + size].tolist() for start, size in zip(self.starts(), self.sizes, strict=True)
        ]

    def keys(self, signs: Ints | None = None) -> NDArray[np.int64]:
        """Return a 64-bit identity for each set. Among a million sets, two share one with a chance of 3 in 10⁸."""
        if not len(self.sizes):
            return np.empty(0, np.int64)
        tokens = concept_keys(int(self.members.max()) + 1)[self.members]
        return np.add.reduceat(tokens if signs is None else tokens * signs, self.starts())


@cache
def concept_keys(count: int) -> NDArray[np.int64]:
    """Return a random number per concept, whose sum identifies a set. A shorter list is the start of a longer one."""
    return np.random.PCG64(0).random_raw(count).view(np.int64)
