"""Explanations, packed into flat arrays because one search can find millions."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Literal, NamedTuple, Self

import numpy as np
import pyarrow as pa

from visaudit.arrays import Bools, Ints

Kind = Literal["axp", "cxp"]
KINDS: tuple[Kind, Kind] = ("axp", "cxp")


class Sets(NamedTuple):
    """Sets of concepts: their ascending members laid end to end, and one size and flag for each."""

    members: Ints
    sizes: Ints
    minimal: Bools

    @classmethod
    def of(cls, sets: Mapping[tuple[int, ...], bool]) -> Self:
        return cls(
            np.fromiter(chain.from_iterable(sets), np.int64),
            np.fromiter(map(len, sets), np.int64),
            np.fromiter(sets.values(), bool),
        )


class Found(NamedTuple):
    """All the explanations of one kind for one image. `signs` runs beside `sets.members`."""

    image: int
    kind: Kind
    sets: Sets
    signs: Ints


@dataclass(frozen=True)
class Explanations:
    found: tuple[Found, ...]
    images: int
    skipped: tuple[int, ...]  # Images whose prediction survives erasing every concept.
    duplicate_concepts: tuple[int, ...]  # Left out, as exact copies of earlier ones.
    seconds: float

    def count(self, kind: Kind) -> int:
        return sum(len(found.sets.sizes) for found in self.found if found.kind == kind)

    def proven_minimal(self) -> int:
        return sum(int(found.sets.minimal.sum()) for found in self.found)

    def to_table(self) -> pa.Table:
        """One row per explanation: `image`, `kind`, `concepts`, `signs` and `minimal`."""

        def joined(parts: Sequence[Ints | Bools], dtype: type) -> Ints:
            return np.concatenate([np.empty(0, dtype), *parts], dtype=dtype)

        rows = np.repeat(np.arange(len(self.found)), [len(found.sets.sizes) for found in self.found] or 0)
        offsets = np.append(0, np.cumsum(joined([found.sets.sizes for found in self.found], np.int64)))
        members = joined([found.sets.members for found in self.found], np.int32)
        return pa.table(
            {
                "image": pa.array([found.image for found in self.found], pa.int64()).take(rows),
                "kind": pa.array([found.kind for found in self.found], pa.string()).take(rows),
                "concepts": pa.ListArray.from_arrays(offsets, members),
                "signs": pa.ListArray.from_arrays(offsets, joined([found.signs for found in self.found], np.int8)),
                "minimal": joined([found.sets.minimal for found in self.found], bool),
            }
        )
