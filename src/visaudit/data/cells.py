"""Divides a file into rows of cells: delimited text, a workbook, Parquet, or JSON records."""

import csv
import io
import json
import math
import re
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeVar

from visaudit.data.text import read_json, read_text
from visaudit.errors import InputError, first_line

MAX_ROWS, HEADER_WITHIN_ROWS, _MAX_BYTES = 1_000_000, 20, 500_000_000
DELIMITERS = ",;\t|"
BINARY_SUFFIXES = (".xlsx", ".xlsm", ".parquet")
RECORD_SUFFIXES = (".jsonl", ".ndjson", ".json")
TABLE_SUFFIXES = (".csv", ".tsv", ".txt", *BINARY_SUFFIXES, *RECORD_SUFFIXES)
_QUOTED = r"""(?:'[^'\n]*'|"[^"\n]*")"""
_QUOTED_LIST = re.compile(rf"(?:[\w ]+=\s*)?[\[({{]\s*((?:{_QUOTED}[\s,]*)+)[\])}}]")
_Content = TypeVar("_Content")
# Each row that is not empty, with its line in the file.
Rows = list[tuple[int, list[str]]]


def possible_rows(path: Path, delimiters: str = DELIMITERS) -> Iterator[Rows]:
    """Yield each way to read a file as rows of text: one for each delimiter of a text file, or sheet of a workbook."""
    suffix = path.suffix.lower()
    if suffix in (".xls", ".ods", ".numbers"):
        raise InputError(f"{path} is a kind of spreadsheet that cannot be read. Save it as .xlsx or .csv")
    if suffix == ".parquet":
        yield record_rows(enumerate(parquet_records(path), start=1))
    elif suffix in BINARY_SUFFIXES:
        yield from _binary(path, "an Excel workbook", _sheets)
    elif suffix in RECORD_SUFFIXES:
        yield _json(path)
    else:
        text = read_text(path, _MAX_BYTES)
        _require_few(path, max(text.count("\n"), text.count("\r")))
        for delimiter in delimiters:
            reader = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True)
            try:
                yield _filled((reader.line_num, row) for row in reader)
            except csv.Error:
                continue


def record_rows(records: Iterable[tuple[int, Mapping[Any, Any]]]) -> Rows:
    """Return a header and a row for each numbered record."""
    records = list(records)
    header = list(dict.fromkeys(key for _, record in records for key in record))
    return _filled([(0, header), *((line, [record.get(key) for key in header]) for line, record in records)])


def list_items(text: str) -> list[str] | None:
    """Return the items of a list of quoted texts as JSON, Python or NumPy writes it, or None if it is not one."""
    if not (found := _QUOTED_LIST.fullmatch(text.strip())):
        return None
    try:
        return json.loads(f"[{found[1]}]")
    except json.JSONDecodeError:
        return [item[1:-1] for item in re.findall(_QUOTED, found[1])]


def _cell(value: object) -> str:
    """Return a value as a CSV file would hold it. A list becomes JSON, and Hugging Face's image its path."""
    if isinstance(value, str):
        return value.strip()
    if isinstance(value, dict) and "path" in value:
        return _cell(value["path"])
    if isinstance(value, list | tuple | dict):
        return json.dumps(value, ensure_ascii=False, default=str)
    missing = value is None or isinstance(value, bytes) or (isinstance(value, float) and math.isnan(value))
    return "" if missing else str(value)


def _filled(rows: Iterable[tuple[int, Sequence[object]]]) -> Rows:
    return [(line, cells) for line, row in rows if any(cells := list(map(_cell, row)))]


def _require_few(path: Path, rows: int) -> None:
    if rows > MAX_ROWS + HEADER_WITHIN_ROWS:
        raise InputError(f"{path} has over {MAX_ROWS:,} rows. Give a sample of them")


def parquet_records(path: Path) -> list[dict[str, Any]]:
    """Return the rows of a Parquet file."""
    return _binary(path, "a Parquet file", _parquet)


def _binary(path: Path, kind: str, read: Callable[[Path], _Content]) -> _Content:
    try:
        if path.stat().st_size > _MAX_BYTES:
            raise InputError(f"{path} is over {_MAX_BYTES // 10**6} MB. Give a sample of its rows")
    except OSError as error:
        raise InputError(f"cannot read {path} ({error.strerror}). Check the path") from error
    try:
        return read(path)
    except InputError:
        raise
    except Exception as error:  # Each kind of damage has an error type of its own.
        raise InputError(f"cannot read {path} as {kind} ({first_line(error)}). Save it again") from error


def _sheets(path: Path) -> list[Rows]:
    import openpyxl

    sheets = []
    with warnings.catch_warnings(action="ignore"), path.open("rb") as file:  # They are about styles.
        for sheet in openpyxl.load_workbook(file, read_only=True, data_only=True).worksheets:
            if sheet.sheet_state == "visible":
                sheet.reset_dimensions()  # Some programs state a wrong size.
                sheets.append(_filled(enumerate(sheet.iter_rows(values_only=True), start=1)))
                _require_few(path, len(sheets[-1]))
    return sheets


def _parquet(path: Path) -> list[dict[str, Any]]:
    """Read a Parquet file. Hugging Face stores classes as numbers, with their names among the metadata."""
    import pyarrow.parquet as pq

    with pq.ParquetFile(path) as file:
        _require_few(path, file.metadata.num_rows)
        table = file.read()
    features = json.loads((table.schema.metadata or {}).get(b"huggingface", "{}")).get("info", {}).get("features", {})
    records = table.to_pylist()
    for column, feature in features.items():
        for record in records if column in table.column_names else ():
            record[column] = named_classes(record[column], feature)
    return records


def named_classes(value: Any, feature: Any) -> Any:
    """Return a value with its classes by name, as Hugging Face's description of it has them. Below 0 is no class."""
    while isinstance(feature, list) or (isinstance(feature, dict) and "_type" in feature and "feature" in feature):
        feature = feature[0] if isinstance(feature, list) else feature["feature"]
    if value is None or not isinstance(feature, dict) or feature.get("_type") not in (None, "ClassLabel"):
        return value
    if isinstance(value, list):
        return [named_classes(part, feature) for part in value]
    if isinstance(value, dict):
        return {key: named_classes(part, feature.get(key)) for key, part in value.items()}
    return value if "_type" not in feature else None if value < 0 else feature["names"][value]


def _json(path: Path) -> Rows:
    """Read a record on each line, a list of records, or a map from files to their labels."""
    lines = [
        (line, text)
        for line, text in enumerate(re.split("\r\n?|\n", read_text(path, _MAX_BYTES)), start=1)
        if text.strip()
    ]
    _require_few(path, len(lines))
    records: list[tuple[int, Any]] = []
    first = lines[0][1].strip() if lines else "{}"
    if first.startswith("{") and (path.suffix.lower() != ".json" or (len(lines) > 1 and first.endswith("}"))):
        for line, text in lines:
            try:
                records.append((line, json.loads(text)))
            except json.JSONDecodeError as error:
                raise InputError(f"{path}, line {line}: not valid JSON ({error.msg}). Repair it") from error
    elif isinstance(content := read_json(path), dict):
        pairs = (
            {"file": key, **(value if isinstance(value, dict) else {"class": value})} for key, value in content.items()
        )
        records = list(enumerate(pairs, start=1))
    else:
        records = list(enumerate(content if isinstance(content, list) else [content], start=1))
    if odd := [line for line, record in records if not isinstance(record, dict)]:
        raise InputError(f'{path}: entry {odd[0]} is not a record. Write each as {{"file": "a.jpg", "class": "cat"}}')
    return record_rows(records)
