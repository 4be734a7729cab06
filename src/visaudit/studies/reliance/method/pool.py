"""The photos of an audit, and how they are split."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from visaudit.arrays import Floats, Ints
from visaudit.data.imageset import Sample
from visaudit.errors import InputError
from visaudit.studies.reliance.method.backends import ImageTextEncoder
from visaudit.studies.reliance.method.duplicates import duplicate_groups

MIN_PHOTOS = 24


class Split(NamedTuple):
    experiments: Ints
    evaluation: Ints
    confirmation: Ints


@dataclass(frozen=True)
class PhotoPool:
    """Near-duplicates share a number in `groups`. The last `exemplars` were picked for their high scores."""

    samples: tuple[Sample, ...]
    embeddings: Floats
    groups: Ints
    exemplars: int = 0

    @classmethod
    def of(cls, samples: Sequence[Sample], vision: ImageTextEncoder, exemplars: int = 0) -> Self:
        if not samples:
            return cls((), vision.texts(["nothing"])[:0], np.arange(0))
        embeddings = vision.images(samples)
        return cls(tuple(samples), embeddings, duplicate_groups(embeddings, vision.thumbnails(samples)), exemplars)

    def __len__(self) -> int:
        return len(self.samples)

    @property
    def distinct(self) -> int:
        return len(np.setdiff1d(self.groups, self._picked))

    @property
    def _picked(self) -> Ints:
        """Groups chosen by their scores, which can suggest a hypothesis but not test one."""
        return self.groups[len(self) - self.exemplars :]

    def take(self, rows: Ints) -> Self:
        return type(self)(tuple(self.samples[row] for row in rows), self.embeddings[rows], self.groups[rows])

    def split(self, rng: np.random.Generator) -> Split:
        """Whole groups go to each part. A pool too small to split is all experiments.

        Confirmation gets one photo from each of its groups, since copies are not independent evidence.
        """
        shuffled = rng.permutation(len(self))
        if self.distinct < MIN_PHOTOS:
            return Split(shuffled, shuffled[:0], shuffled[:0])
        names, first = np.unique(self.groups[shuffled], return_index=True)
        order = rng.permutation(np.flatnonzero(~np.isin(names, self._picked)))
        discovery, confirmation = np.array_split(order, 2)
        evaluation, experiments = np.split(discovery, [max(min(len(discovery) // 4, 60), len(discovery) // 10)])
        return Split(
            shuffled[np.isin(self.groups[shuffled], np.append(names[experiments], self._picked))],
            shuffled[np.isin(self.groups[shuffled], names[evaluation])],
            shuffled[first[confirmation]],
        )


def require_enough_photos(count: int) -> None:
    if count < MIN_PHOTOS:
        raise InputError(
            f"{count} distinct photos are too few to find a reliance and confirm it. "
            f"Give at least {MIN_PHOTOS}; a few hundred is better"
        )
