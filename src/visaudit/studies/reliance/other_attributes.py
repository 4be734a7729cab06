"""Gathers the attributes that need no words: measurements of the photos, and the columns of the user's table."""

from collections import Counter
from collections.abc import Mapping, Sequence
from functools import cache

import numpy as np
from PIL import Image

from visaudit.arrays import Bools
from visaudit.data.columns import ColumnAttribute, category_keys, column_attributes
from visaudit.data.images import image_header
from visaudit.data.imageset import Sample
from visaudit.edits.measurements import measure, measure_object, measure_shape, saturation
from visaudit.studies.reliance.method.attributes import Attribute

# Detail is measured at about the size at which a model sees it, so that a larger file does not pass for a blurred one.
_SIDE, _LONGEST_ASPECT = 224, 3
_YES_AND_NO = (("1", "0"), ("true", "false"), ("t", "f"), ("yes", "no"), ("y", "n"))


class AttributeReader:
    """Measures photos, each only once however many runs share it."""

    def __init__(self) -> None:
        self._size = cache(_size)
        self._measured = cache(_measured)

    def __call__(self, samples: Sequence[Sample], masks: Mapping[str, Bools] = {}) -> list[Attribute]:
        """Return the attributes that vary in these photos. `masks` outline some of their objects, by file name."""
        sizes = [self._size(sample) for sample in samples]
        side = int(min(_SIDE, np.median([min(size) for size in sizes]))) if samples else _SIDE
        rows = [
            self._measured(sample, side)
            | measure_shape(*size)
            | (measure_object(masks[sample.name]) if sample.name in masks else {})
            for sample, size in zip(samples, sizes, strict=True)
        ]
        names = dict.fromkeys(name for row in rows for name in row)
        measurements = [
            Attribute(name, "measurement", np.array([row.get(name, np.nan) for row in rows])) for name in names
        ]
        return [found for found in measurements if np.nanmin(found.values) < np.nanmax(found.values)] + _columns(
            samples
        )


def _size(sample: Sample) -> tuple[int, int]:
    return sample.open().size if sample.crop else image_header(sample.content()).size


def _measured(sample: Sample, side: int) -> dict[str, float]:
    image = sample.open(2 * side)
    width, height = (min(round(length * side / min(image.size)), _LONGEST_ASPECT * side) for length in image.size)
    pixels = np.asarray(image.resize((width, height), Image.Resampling.BICUBIC))
    return measure(pixels) | {"saturation": saturation(pixels)}


def _columns(samples: Sequence[Sample]) -> list[Attribute]:
    """Return the columns' attributes. Of two categories that are each other's opposite, the rarer is kept."""
    found = column_attributes(samples)
    counts = Counter(column.column for column in found)
    return [
        Attribute(column.column, "column", column.values, column.value, _flag(column, samples))
        for column in found
        if column.value is None or counts[column.column] != 2 or np.nanmean(column.values) <= 0.5
    ]


def _flag(column: ColumnAttribute, samples: Sequence[Sample]) -> bool | None:
    """Return whether a category means yes, or None unless its column holds just a yes and a no."""
    (key,) = category_keys([column.value or ""])
    if not any(key in pair for pair in _YES_AND_NO):
        return None
    held = set(category_keys([dict(sample.columns).get(column.column, "") for sample in samples])) - {None}
    return next((key == yes for yes, no in _YES_AND_NO if held == {yes, no}), None)
