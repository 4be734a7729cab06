"""The explanations that a search found.

An abductive explanation (AXp) is a set of concepts that keeps the prediction when every other concept is erased. A
contrastive explanation (CXp) is a set whose erasure changes the prediction.
"""

from dataclasses import dataclass
from itertools import pairwise
from typing import Literal, NamedTuple, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from visaudit.arrays import Ints
from visaudit.studies.explain.method.engine.sets import MINIMAL, UNPROVEN, ConceptSets

Kind = Literal["axp", "cxp"]
KINDS: tuple[Kind, Kind] = ("axp", "cxp")
KIND_NAMES = {"axp": "abductive", "cxp": "contrastive"}


class ImageExplanations(NamedTuple):
    """All the explanations of one kind for one image. `signs` runs beside `sets.members`."""

    image: int
    kind: Kind
    sets: ConceptSets
    signs: Ints


class PooledExplanations(NamedTuple):
    """Explanations from many images, with the image of each."""

    images: Ints
    sets: ConceptSets
    signs: Ints


@dataclass(frozen=True)
class Explanations:
    """All that one search found, and the images for which it found nothing."""

    per_image: tuple[ImageExplanations, ...]
    images: int
    seconds: float
    skipped: tuple[int, ...] = ()  # Images with no explanation under this eraser.
    changed_by_eraser: tuple[int, ...] = ()  # Those of them whose prediction it changes with nothing erased.
    unfinished: tuple[int, ...] = ()  # Images that the time limit cut short or never reached.
    duplicate_concepts: tuple[int, ...] = ()  # Left out, as exact copies of earlier ones.

    def count(self, kind: Kind | None = None, status: int | None = None) -> int:
        """Return the number of explanations, optionally of one kind or with one status."""
        chosen = (group.sets.status for group in self.per_image if kind in (None, group.kind))
        return sum(len(statuses) if status is None else int((statuses == status).sum()) for statuses in chosen)

    def explained(self) -> list[int]:
        """Return the images that were searched, which are neither skipped nor beyond the time limit."""
        return sorted({group.image for group in self.per_image})

    def pooled(self, kind: Kind | None = None) -> PooledExplanations:
        """Return the explanations of all the images in one list, optionally of one kind."""
        chosen = [group for group in self.per_image if kind in (None, group.kind)]
        counts = np.array([len(group.sets.sizes) for group in chosen], dtype=np.int64)
        return PooledExplanations(
            np.repeat(np.array([group.image for group in chosen], dtype=np.int64), counts),
            ConceptSets.joined([group.sets for group in chosen]),
            np.concatenate([np.empty(0, np.int8), *(group.signs for group in chosen)]),
        )

    def to_table(self) -> pa.Table:
        """Return a row per explanation, with `image`, `kind`, `concepts`, `signs` and `minimal`."""
        images, sets, signs = self.pooled()
        counts = np.array([len(group.sets.sizes) for group in self.per_image], dtype=np.int64)
        kinds = np.repeat(np.array([KINDS.index(group.kind) for group in self.per_image], dtype=np.int8), counts)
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
        """Read a table from `to_table`, which keeps each image's explanations of one kind together."""
        owners, is_cxp = table["image"].to_numpy(), pc.equal(table["kind"], "cxp").to_numpy()
        edges = [0, *np.flatnonzero((np.diff(owners) != 0) | np.diff(is_cxp)) + 1, len(table)] if len(table) else [0]
        groups = []
        for start, end in pairwise(edges):
            concepts, signs, minimal = (
                table[name][start:end].combine_chunks() for name in ("concepts", "signs", "minimal")
            )
            status = np.where(minimal.to_numpy(zero_copy_only=False), MINIMAL, UNPROVEN).astype(np.int8)
            sets = ConceptSets(concepts.flatten().to_numpy(), concepts.value_lengths().to_numpy(), status)
            groups.append(
                ImageExplanations(int(owners[start]), KINDS[int(is_cxp[start])], sets, signs.flatten().to_numpy())
            )
        return cls(tuple(groups), images, seconds)
