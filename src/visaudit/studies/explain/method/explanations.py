"""What a search found."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Literal, NamedTuple, Self

import numpy as np
import pyarrow as pa

from visaudit.arrays import Ints
from visaudit.studies.explain.method.engine.sets import MINIMAL, UNPROVEN, Sets

Kind = Literal["axp", "cxp"]
KINDS: tuple[Kind, Kind] = ("axp", "cxp")


class Found(NamedTuple):
    """All the explanations of one kind for one image. `signs` runs beside `sets.members`."""

    image: int
    kind: Kind
    sets: Sets
    signs: Ints


class Pooled(NamedTuple):
    """Explanations from many images, with the image of each."""

    images: Ints
    sets: Sets
    signs: Ints


@dataclass(frozen=True)
class Explanations:
    found: tuple[Found, ...]
    images: int
    seconds: float
    skipped: tuple[int, ...] = ()  # Images with no explanation under this eraser.
    changed_by_eraser: tuple[int, ...] = ()  # Those of them whose prediction it changes with nothing erased.
    unfinished: tuple[int, ...] = ()  # Images that the time limit cut short or never reached.
    duplicate_concepts: tuple[int, ...] = ()  # Left out, as exact copies of earlier ones.

    def count(self, kind: Kind | None = None, status: int | None = None) -> int:
        chosen = (found.sets.status for found in self.found if kind in (None, found.kind))
        return sum(len(statuses) if status is None else int((statuses == status).sum()) for statuses in chosen)

    def explained(self) -> list[int]:
        """The images that were searched: neither skipped, nor beyond the time limit."""
        return sorted({found.image for found in self.found})

    def pooled(self, kind: Kind | None = None) -> Pooled:
        chosen = [found for found in self.found if kind in (None, found.kind)]
        counts = np.array([len(found.sets.sizes) for found in chosen], dtype=np.int64)
        return Pooled(
            np.repeat(np.array([found.image for found in chosen], dtype=np.int64), counts),
            Sets.joined([found.sets for found in chosen]),
            np.concatenate([np.empty(0, np.int8), *(found.signs for found in chosen)]),
        )

    def to_table(self) -> pa.Table:
        """One row per explanation: `image`, `kind`, `concepts`, `signs` and `minimal`."""
        images, sets, signs = self.pooled()
        counts = np.array([len(found.sets.sizes) for found in self.found], dtype=np.int64)
        kinds = np.repeat(np.array([KINDS.index(found.kind) for found in self.found], dtype=np.int8), counts)
        offsets = np.append(sets.starts(), len(sets.members))
        return pa.table(
            {
                "image": images,
                "kind": pa.array(KINDS).take(kinds),
                "concepts": pa.ListArray.from_arrays(offsets, sets.members),
                "signs": pa.ListArray.from_arrays(offsets, signs),
                "minimal": sets.status == MINIMAL,
            }
        )

    @classmethod
    def from_table(cls, table: pa.Table, images: int, seconds: float) -> Self:
        """The reverse of `to_table`, which keeps each image's explanations of one kind together."""
        owners, is_cxp = table["image"].to_numpy(), table["kind"].to_numpy() == "cxp"
        edges = [0, *np.flatnonzero((np.diff(owners) != 0) | np.diff(is_cxp)) + 1, len(table)] if len(table) else [0]
        found = []
        for start, end in pairwise(edges):
            concepts, signs, minimal = (
                table[name][start:end].combine_chunks() for name in ("concepts", "signs", "minimal")
            )
            status = np.where(minimal.to_numpy(zero_copy_only=False), MINIMAL, UNPROVEN).astype(np.int8)
            sets = Sets(concepts.flatten().to_numpy(), concepts.value_lengths().to_numpy(), status)
            found.append(Found(int(owners[start]), KINDS[int(is_cxp[start])], sets, signs.flatten().to_numpy()))
        return cls(tuple(found), images, seconds)
