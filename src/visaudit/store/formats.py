"""The formats that several studies or stages share. Each study defines its other formats in its `result.py`."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from visaudit.store.files import Format

EMBEDDINGS = Format("embeddings")
WORDS = Format("words")
CHECKS = Format("checks")
PROVENANCE = Format("provenance")
CONTENTS = Format("dataset-contents")
_RESULT_TABLE = Format("result-table")

Row = dict[str, Any]


class Embedded(NamedTuple):
    """What networks gave for a set of images, and the facts about both."""

    arrays: dict[str, NDArray[Any]]
    details: dict[str, Any]


class ResultTable(NamedTuple):
    """A study's table, and the facts that hold for all its rows."""

    table: pd.DataFrame
    details: dict[str, Any]


def result_bytes(rows: Sequence[Row], details: Mapping[str, Any] | None = None) -> bytes:
    """Return a study's table, and the facts that hold for all its rows, as a Parquet file."""
    return _RESULT_TABLE.table_bytes(pa.Table.from_pylist(list(rows)), details)


def result_frame(rows: Sequence[Row]) -> pd.DataFrame:
    """Return the rows as the data frame that `read_result` gives for them, with the same column types."""
    return pa.Table.from_pylist(list(rows)).to_pandas()


def read_result(folder: Path, name: str) -> ResultTable:
    """Read the table `NAME.parquet` of a study as a data frame."""
    table, details = _RESULT_TABLE.read_table(folder / f"{name}.parquet")
    return ResultTable(table.to_pandas(), details)


def read_rows(folder: Path, name: str) -> tuple[list[Row], dict[str, Any]]:
    """Read the same table's rows as they were written, which pandas would change where some are empty."""
    table, details = _RESULT_TABLE.read_table(folder / f"{name}.parquet")
    return table.to_pylist(), details
