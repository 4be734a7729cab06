"""Reads the other columns of a table of labels, such as site or exposure, as attributes that can be tested."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from visaudit.arrays import Floats
from visaudit.data.imageset import Sample
from visaudit.data.tables import ambiguous_comma, number_in

FEWEST_PHOTOS = 4  # A value that fewer photos hold cannot be both proposed and confirmed.
_MOST_CODES = 10  # More whole numbers than this are amounts, such as ages, and not the codes of categories.
_MOST_VALUES = 100  # Each value costs a row of numbers, and a column of identifiers can have thousands.
_NUMERIC_SHARE = 0.9  # A few cells such as "unknown" or ">89" leave a column of ages numeric.
# What pandas, R, SQL and spreadsheets write for a missing value. "None" is left out, since it is often a category.
_MISSING = {"", "na", "n/a", "#n/a", "<na>", "nan", "nat", "null", "\\n", "?", ".", "-", "--", "–", "—"}
_WHOLE = re.compile(r"(-?[0-9]+)[.,]0+")


class ColumnAttribute(NamedTuple):
    """One value of a categorical column, as 1 or 0 for each photo, or a numeric column, which has no `value`.

    `values` is NaN where the photo's cell is missing.
    """

    column: str
    value: str | None
    values: Floats


def column_attributes(samples: Sequence[Sample]) -> list[ColumnAttribute]:
    """Return the attributes in the samples' `columns`, except for constant columns and rare values."""
    return [found for name, cells in _columns(samples) for found in _attributes(name, cells)]


def category_keys(cells: Sequence[str]) -> list[str | None]:
    """Return a key for each cell that ignores case, spacing and a whole number's ".0". A missing cell gets None."""

    def key(cell: str) -> str | None:
        text = " ".join(unicodedata.normalize("NFKC", cell).casefold().split())
        whole = _WHOLE.fullmatch(text)
        return None if text in _MISSING else whole[1] if whole else text

    keys = {cell: key(cell) for cell in set(cells)}
    return [keys[cell] for cell in cells]


def unclear_columns(samples: Sequence[Sample]) -> list[str]:
    """Return the columns of numbers that are not read as amounts, since their commas may mark decimals or thousands."""
    return [name for name, cells in _columns(samples) if ambiguous_comma(_numbers(cells)[1]) is not None]


def _columns(samples: Sequence[Sample]) -> Iterator[tuple[str, list[str]]]:
    rows = [dict(sample.columns) for sample in samples]
    for name in dict.fromkeys(name for row in rows for name in row):
        yield name, [row.get(name, "") for row in rows]


def _attributes(column: str, cells: list[str]) -> Iterator[ColumnAttribute]:
    if (amounts := _amounts(cells)) is not None:
        yield ColumnAttribute(column, None, amounts)
        return
    keys = category_keys(cells)
    counts = Counter(key for key in keys if key is not None)
    common = {key for key, count in counts.most_common(_MOST_VALUES) if FEWEST_PHOTOS <= count < counts.total()}
    missing, held = np.array([key is None for key in keys]), np.array(keys, dtype=object)
    for key in filter(common.__contains__, counts):
        yield ColumnAttribute(column, cells[keys.index(key)], np.where(missing, np.nan, held == key))


def _numbers(cells: list[str]) -> tuple[list[float | None], list[str]]:
    """Return each cell's number, and the cells that hold one. Both are empty unless nearly all filled cells do."""
    cells = [unicodedata.normalize("NFKC", cell) for cell in cells]
    values = [number_in(cell) for cell in cells]
    written = [cell for cell, value in zip(cells, values, strict=True) if value is not None]
    filled = len(cells) - category_keys(cells).count(None)
    return (values, written) if len(written) >= max(FEWEST_PHOTOS, _NUMERIC_SHARE * filled) else ([], [])


def _amounts(cells: list[str]) -> Floats | None:
    """Return a column's numbers if they measure something, and None if the column holds categories."""
    values, written = _numbers(cells)
    distinct = {value for value in values if value is not None}
    codes = len(distinct) <= min(_MOST_CODES, len(written) / 2) and all(value.is_integer() for value in distinct)
    if len(distinct) < 2 or codes or ambiguous_comma(written) is not None:
        return None
    return np.array(values, dtype=float)
