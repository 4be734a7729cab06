"""Finds the photos that are not independent evidence, so that a test can count them once."""

from collections.abc import Sequence

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from visaudit.arrays import Floats, Ints, unit_rows
from visaudit.data.imageset import Sample

# Each pair is the largest squared distance between embeddings, as a share of the pool's mean, and the least
# correlation of thumbnails. Compression moves the first and a crop the second, so either may be loose, but not both.
_ALIKE = ((0.6, 0.92), (0.15, 0.7), (1e-4, -np.inf))
_ROWS_PER_BLOCK = 500


def photo_groups(samples: Sequence[Sample], embeddings: Floats, thumbnails: Floats, *, released: bool = False) -> Ints:
    """Return a group number for each photo, shared by near-copies and by photos with the same `Sample.group`."""
    first: dict[str, int] = {}
    leaders = [row if s.group is None else first.setdefault(s.group, row) for row, s in enumerate(samples)]
    groups = duplicate_groups(embeddings, thumbnails, released=released)
    return _joined(groups, np.arange(len(samples)), np.array(leaders, dtype=np.int64))


def copies_across_classes(samples: Sequence[Sample], embeddings: Floats, thumbnails: Floats) -> list[list[Sample]]:
    """Return each set of near-copies that has more than one class, sorted by name. Users' groups play no part."""
    copies: dict[int, list[Sample]] = {}
    for sample, group in zip(samples, duplicate_groups(embeddings, thumbnails).tolist(), strict=True):
        if sample.label is not None:
            copies.setdefault(group, []).append(sample)
    mixed = (sorted(same, key=lambda s: s.name) for same in copies.values() if len({s.label for s in same}) > 1)
    return sorted(mixed, key=lambda same: same[0].name)


def _joined(groups: Ints, firsts: Ints, seconds: Ints) -> Ints:
    """Return the groups after linking each photo in `firsts` to the one in `seconds`."""
    links = coo_array((np.ones(len(firsts), bool), (groups[firsts], groups[seconds])), (len(groups), len(groups)))
    return connected_components(links, directed=False)[1][groups]


def duplicate_groups(embeddings: Floats, thumbnails: Floats, *, released: bool = False) -> Ints:
    """Return a group number for each photo, shared by photos that are alike in both embedding and pixel layout.

    `thumbnails` is photos × rows × columns × channels. Mirror images count, and links are followed, so that a whole run
    of video frames is one group.
    """
    count = len(embeddings)
    groups = np.arange(count)
    centred = embeddings - embeddings.mean(axis=0)
    lengths = np.square(centred).sum(axis=1)
    usual = max(2 * float(lengths.mean()), 1e-6)
    structure = thumbnails - thumbnails.mean(axis=(1, 2), keepdims=True)
    layouts, mirrored = (unit_rows(pixels.reshape(count, -1)) for pixels in (structure, structure[:, :, ::-1]))
    for start in range(0, count, _ROWS_PER_BLOCK):
        block, later = slice(start, start + _ROWS_PER_BLOCK), slice(start, None)
        distance = (lengths[block, None] + lengths[later] - 2 * centred[block] @ centred[later].T) / usual
        correlation = np.maximum(layouts[block] @ layouts[later].T, mirrored[block] @ layouts[later].T)
        rows, columns = np.nonzero(
            np.any([(distance <= most) & (correlation >= least) for most, least in _ALIKE], axis=0)
        )
        links = coo_array((np.ones(len(rows), bool), (groups[start + rows], groups[start + columns])), (count, count))
        groups = connected_components(links, directed=False)[1][groups]
    return groups
