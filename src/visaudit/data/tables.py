"""The one reader for users' tables, as people and spreadsheets save them."""

import csv
import io
import math
import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from visaudit.arrays import Floats
from visaudit.data.text import read_text
from visaudit.errors import InputError

MAX_ROWS, _MAX_BYTES = 1_000_000, 500_000_000
_OTHER_NAMES = {
    "file": ("filename", "filepath", "path", "image", "imagename", "imagepath", "photo"),
    "class": ("label", "classname", "category"),
}
_DELIMITERS = ",;\t|"
_FLAGS = {"1": True, "true": True, "yes": True, "0": False, "false": False, "no": False}
_HEADER_WITHIN_ROWS = 20
_NUMBER = re.compile(r"[+-]?([0-9]+[.,]?[0-9]*|[.,][0-9]+)([eE][+-]?[0-9]+)?")
_COULD_BE_THOUSANDS = re.compile(r"[+-]?[1-9][0-9]{0,2},[0-9]{3}")


@dataclass(frozen=True)
class Table:
    """A table's cells as text, by column. `lines` holds each row's line in the file, for messages."""

    path: Path
    columns: dict[str, list[str]]
    lines: list[int]

    def fault(self, row: int, message: str) -> InputError:
        """Return an error that names the file and the line of a row."""
        return InputError(f"{self.path}, line {self.lines[row]}: {message}")

    def numbers(self, column: str) -> Floats:
        """Return a column of finite numbers, written with decimal points or decimal commas but not both."""
        cells = [cell.replace("−", "-") for cell in self.columns[column]]
        values = [number_in(cell) for cell in cells]
        if None in values:
            row = values.index(None)
            raise self.fault(row, f"the {column} {cells[row]!r} is not a plain number. Correct it or remove the row")
        if (unclear := ambiguous_comma(cells)) is not None:
            raise self.fault(
                unclear,
                f"the comma in {cells[unclear]!r} could mark decimals or thousands. "
                f"Write every {column} with a decimal point and no separators",
            )
        return np.array(values)

    def flags(self, column: str) -> list[bool]:
        """Return a column of yes or no, however people, pandas, NumPy or spreadsheets wrote them."""
        cells = [re.sub(r"([.,]0+)?(e[+-]?0+)?$", "", cell.lower()) for cell in self.columns[column]]
        for row, cell in enumerate(cells):
            if cell not in _FLAGS:
                raise self.fault(row, f"'{column}' is {self.columns[column][row] or 'empty'}. Write 0 or 1")
        return [_FLAGS[cell] for cell in cells]

    def files(self, column: str, folder: Path) -> list[Path]:
        """Return a column of distinct, existing files, which the table names relative to `folder`."""
        first_row: dict[Path, int] = {}
        for row, cell in enumerate(self.columns[column]):
            # macOS and other systems spell the same accented name with different code points.
            spellings = (cell, *(unicodedata.normalize(form, cell) for form in ("NFC", "NFD")))
            candidates = (folder / spelling.replace("\\", "/") for spelling in spellings)
            path = next((candidate for candidate in candidates if candidate.is_file()), None)
            if path is None:
                raise self.fault(row, f"there is no file {cell!r} in {folder}. Correct the name or the folder")
            if path in first_row:
                raise self.fault(row, f"{cell!r} is also on line {self.lines[first_row[path]]}. Keep one of them")
            first_row[path] = row
        return list(first_row)


def number_in(cell: str) -> float | None:
    """Return the finite number that a cell holds, taking a comma as a decimal point, or else None."""
    cell = cell.replace("−", "-")
    value = float(cell.replace(",", ".")) if _NUMBER.fullmatch(cell) else math.nan
    return value if math.isfinite(value) else None


def ambiguous_comma(numbers: Sequence[str]) -> int | None:
    """Return the position of the first comma in a column of numbers, if its commas could also mark thousands."""
    commas = [row for row, cell in enumerate(numbers) if "," in cell]
    has_points = any("." in cell for cell in numbers)
    thousands = all(_COULD_BE_THOUSANDS.fullmatch(numbers[row].replace("−", "-")) for row in commas)
    return commas[0] if commas and (has_points or thousands) else None


def read_table(path: Path, required: Sequence[str]) -> Table:
    """Find the header row that has the `required` columns, in any case, and read the rows below it."""
    text = read_text(path, _MAX_BYTES)
    if max(text.count("\n"), text.count("\r")) > MAX_ROWS + _HEADER_WITHIN_ROWS:
        raise InputError(f"{path} has over {MAX_ROWS:,} rows. Give a sample of them")
    for delimiter in _DELIMITERS:
        reader = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True)
        try:
            rows = ((reader.line_num, [cell.strip() for cell in row]) for row in reader)
            filled = [(line, cells) for line, cells in rows if any(cells)]
        except csv.Error:
            continue
        for position, (_, cells) in enumerate(filled[:_HEADER_WITHIN_ROWS]):
            if header := _header(path, cells, required):
                return _table(path, header, filled[position + 1 :])
    wanted = " and ".join(f"'{name}'" for name in required)
    raise InputError(f"{path} has no header row with the columns {wanted}. Add one, or rename the columns")


def _header(path: Path, cells: list[str], required: Sequence[str]) -> list[str] | None:
    """Return the row in lower case if it is the header. A required column may go by one other usual name."""
    header = [cell.lower() for cell in cells]
    found = {
        name: [name]
        if name in header
        else [column for column in header if re.sub(r"[ _-]", "", column) in _OTHER_NAMES.get(name, ())]
        for name in required
    }
    if not all(found.values()):
        return None
    for name, (first, *others) in found.items():
        if others:
            raise InputError(f"{path} has the columns '{first}' and '{others[0]}'. Call the one that you mean '{name}'")
        header[header.index(first)] = name
    return header


def _table(path: Path, header: list[str], rows: list[tuple[int, list[str]]]) -> Table:
    if not rows:
        raise InputError(f"{path} has a header but no rows. Add a row for each image")
    named = {name: position for position, name in enumerate(header) if name}
    if repeated := [name for name in named if header.count(name) > 1]:
        raise InputError(f"{path} has two columns called '{repeated[0]}'. Rename or remove one")
    width = max(named.values()) + 1
    for line, cells in rows:
        if any(cells[width:]):
            raise InputError(
                f"{path}, line {line}: more cells than the header has. Put quotes around text that holds "
                "the delimiter, and write numbers with a decimal point"
            )
    padded = [cells + [""] * (width - len(cells)) for _, cells in rows]
    columns = {name: [cells[position] for cells in padded] for name, position in named.items()}
    table = Table(path, columns, [line for line, _ in rows])
    for name in _OTHER_NAMES.keys() & columns.keys():
        for row, cell in enumerate(columns[name]):
            if len(cell.splitlines()) > 1:
                raise table.fault(
                    row, f"the {name} {cell.splitlines()[0]!r} runs on from an earlier line. Close its quote"
                )
    return table
