"""The one reader for users' tables, as people and spreadsheets save them."""

import math
import os
import re
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from visaudit.arrays import Floats
from visaudit.data.cells import DELIMITERS, HEADER_WITHIN_ROWS, Rows, possible_rows
from visaudit.data.file_names import NameIndex
from visaudit.data.images import image_files
from visaudit.data.imageset import Sample
from visaudit.errors import InputError, unknown_name

OTHER_NAMES = {
    "file": ("filename", "filepath", "path", "image", "imagename", "imagepath", "photo"),
    "class": ("label", "classname", "category"),
}
_FLAG_OF = {"file": "--file-column", "class": "--label-column"}
_SAMPLED_ROWS = 200
_IMAGE_NAME = re.compile(r".+\.(jpe?g|png|tiff?|bmp|webp|gif|dcm|heic)", re.IGNORECASE)
_FLAGS = {"1": True, "true": True, "yes": True, "0": False, "false": False, "no": False}
_NUMBER = re.compile(r"[+-]?([0-9]+[.,]?[0-9]*|[.,][0-9]+)([eE][+-]?[0-9]+)?")
_COULD_BE_THOUSANDS = re.compile(r"[+-]?[1-9][0-9]{0,2},[0-9]{3}")


@dataclass(frozen=True)
class Table:
    """A table's cells as text, by the column's name in lower case.

    `lines` holds each row's line in the file, for messages, and `titles` each column's name as it was written. A table
    that has no header has no titles, and its columns are called "1", "2" and so on.
    """

    path: Path
    columns: dict[str, list[str]]
    lines: list[int]
    titles: Mapping[str, str] = field(default_factory=dict)

    def column(self, wanted: str) -> str:
        """Return the column that the user means, whatever its case, and with spaces, hyphens and underscores alike."""
        if wanted.strip().lower() in self.columns:
            return wanted.strip().lower()
        matches = [name for name in self.columns if plain(wanted) in (plain(name), plain(self.titles.get(name, name)))]
        if len(matches) != 1:
            raise InputError(f"{self.path}: {unknown_name('column', wanted.lower(), self.columns)}")
        return matches[0]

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
        flags = [flag_in(cell) for cell in self.columns[column]]
        if None in flags:
            row = flags.index(None)
            raise self.fault(row, f"'{column}' is {self.columns[column][row] or 'empty'}. Write 0 or 1")
        return list(map(bool, flags))

    def files(self, column: str, photos: "PhotoFolder", repeats: bool = False) -> list[Path]:
        """Return the existing file that each cell of a column names. They are distinct, unless `repeats` allows."""
        files = []
        for row, cell in enumerate(self.columns[column]):
            found = photos.find(cell, self.path.parent)
            if not found:
                raise self.fault(row, f"there is no file {cell!r} in {photos.folder}. Correct the name or the folder")
            if len(found) > 1:
                raise self.ambiguity(row, cell, [file.relative_to(photos.folder).as_posix() for file in found])
            files += found
        if not repeats:
            self.require_distinct(files, column)
        return files

    def require_distinct(self, keys: Iterable[object], column: str = "file", advice: str = "") -> None:
        """Refuse the first row whose key an earlier row has."""
        first_row: dict[object, int] = {}
        for row, key in enumerate(keys):
            if (first := first_row.setdefault(key, row)) != row:
                cell = self.columns[column][row]
                raise self.fault(row, f"{cell!r} is also on line {self.lines[first]}. Keep one of them{advice}")

    def require_one_line(self, column: str) -> None:
        """Refuse a cell of several lines, which is what a quote that is left open makes."""
        for row, cell in enumerate(self.columns[column]):
            if len(lines := cell.splitlines()) > 1:
                raise self.fault(row, f"the {column} {lines[0]!r} runs on from an earlier line. Close its quote")

    def ambiguity(self, row: int, cell: str, names: Sequence[str]) -> InputError:
        """Return the error for a name that fits several photos."""
        return self.fault(
            row, f"{cell!r} could be {names[0]} or {names[1]}. Write its whole path, or give the folder of only one"
        )


class PhotoFolder:
    """The photos that a table may name. The folder is listed only if a name is not simply a path in it."""

    def __init__(self, folder: Path, files: Sequence[Path] | None = None) -> None:
        self.folder, self._given = folder, files

    @cached_property
    def _files(self) -> Sequence[Path]:
        return image_files(self.folder) if self._given is None else self._given

    @cached_property
    def _index(self) -> NameIndex:
        return NameIndex((file.relative_to(self.folder).as_posix() for file in self._files), self.folder)

    def find(self, name: str, table_folder: Path) -> list[Path]:
        """Return the files that a name could mean, as a path from this folder or the table's, or by `NameIndex`."""
        # Unlike Path.is_file, this does not raise on a cell that is too long to be a name.
        exists, written = os.path.isfile, name.replace("\\", "/")
        if exists(self.folder / written):
            return [self.folder / written]
        found = [self._files[position] for position in self._index.find(name)]
        if len(found) != 1 and exists(beside := table_folder / written):
            return [file for file in found if file.exists() and file.samefile(beside)][:1] or [beside]
        return found


def plain(name: str) -> str:
    """Return a column's name without its case, spaces, hyphens and underscores."""
    return re.sub(r"[\s_-]+", "", name.casefold())


def flag_in(cell: str) -> bool | None:
    """Return whether a cell says yes or no, or None if it says neither."""
    return _FLAGS.get(cell) if cell in _FLAGS else _FLAGS.get(re.sub(r"([.,]0+)?(e[+-]?0+)?$", "", cell.lower()))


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
    for rows in possible_rows(path):
        if table := _under_header(path, rows, required):
            return table
    wanted = " and ".join(f"'{name}'" for name in required)
    raise InputError(f"{path} has no header row with the columns {wanted}. Add one, or rename the columns")


def read_photo_table(path: Path, is_photo: Callable[[str], object], file_column: str | None = None) -> Table:
    """Read a table with a row for each photo, and call the column that names them "file".

    That column is `file_column`, or has a usual name, or else is the one whose cells name photos. The table needs no
    header, and then spaces may divide its cells.
    """
    return photo_table(path, possible_rows(path, DELIMITERS + " "), is_photo, file_column)


def photo_table(
    path: Path, readings: Iterable[Rows], is_photo: Callable[[str], object], file_column: str | None = None
) -> Table:
    """Return the table that `read_photo_table` describes, from the first reading of a file that has one."""
    tried: list[Rows] = []
    named: Table | None = None
    for rows in readings:
        tried.append(rows)
        table = _under_header(path, rows, ["file"], file_column)
        if table and len(table.columns) > 1:
            if file_column or any(map(is_photo, table.columns["file"][:_SAMPLED_ROWS])):
                return table
            named = named or table
    for rows in tried:
        if not (named and file_column) and (table := _by_content(path, rows, is_photo, file_column)):
            return table
    if named:
        return named
    header = max((cells for rows in tried[: len(DELIMITERS)] for _, cells in rows[:1]), key=len, default=[])
    if file_column:
        raise InputError(f"--file-column: {path}: {unknown_name('column', file_column, header)}")
    raise InputError(
        f"{path} has no header row with the columns 'file' and 'class', and no column that names these photos beside "
        "another. Check the folder, or name the columns with --file-column and --label-column"
    )


def read_rows_for(
    path: Path, samples: Sequence[Sample], file_column: str | None = None, given: Rows | None = None
) -> tuple[Table, list[int | None]]:
    """Read a table about photos that are already loaded, and return it with each sample's row, or None if it has none.

    Photos are named as in a table of labels. Rows about other photos are passed over, and two about one are refused.
    A table that is in no file is `given` as rows, and `path` is then only its name.
    """
    index = NameIndex(sample.name for sample in samples)
    table = (
        photo_table(path, [given], index.find, file_column)
        if given
        else read_photo_table(path, index.find, file_column)
    )
    best: dict[int, list[int]] = {}
    for row, cell in enumerate(table.columns["file"]):
        if len(found := index.find(cell)) > 1:
            raise table.ambiguity(row, cell, [samples[position].name for position in found])
        for position in found:
            best.setdefault(position, []).append(row)
    for position, rows in best.items():
        if len(rows) > 1:  # The table may cover more folders than the photos do, with the same names in each.
            cells = NameIndex(table.columns["file"][row] for row in rows)
            source = samples[position].source
            fitting = cells.find(samples[position].name)
            fitting = fitting if len(fitting) == 1 or isinstance(source, bytes) else cells.find(str(source.absolute()))
            if len(fitting) != 1:
                cell = table.columns["file"][rows[1]]
                raise table.fault(rows[1], f"{cell!r} is also on line {table.lines[rows[0]]}. Keep one of them")
            rows[0] = rows[fitting[0]]
    return table, [best[position][0] if position in best else None for position in range(len(samples))]


def usual_column(path: Path, header: Sequence[str], name: str) -> str | None:
    """Return the column that has this name, or else one other usual name for it."""
    found = [name] if name in header else [column for column in header if plain(column) in OTHER_NAMES.get(name, ())]
    if len(found) > 1:
        raise InputError(
            f"{path} has the columns '{found[0]}' and '{found[1]}'. Call the one that you mean '{name}', "
            f"or give it to visaudit audit as {_FLAG_OF[name]}"
        )
    return found[0] if found else None


def _under_header(path: Path, rows: Rows, required: Sequence[str], file_column: str | None = None) -> Table | None:
    for position, (_, cells) in enumerate(rows[:HEADER_WITHIN_ROWS]):
        header = [cell.lower() for cell in cells]
        if file_column:
            found = [next((column for column in header if plain(column) == plain(file_column)), None)]
        elif all(name in header or set(map(plain, header)) & set(OTHER_NAMES.get(name, ())) for name in required):
            found = [usual_column(path, header, name) for name in required]
        else:
            continue
        # A title such as "Image" or "Image labels" is narrower than the table below it.
        if all(found) and (len(required) > 1 or not _is_title(cells, rows[position + 1 :])):
            names = {header.index(str(column)): name for column, name in zip(found, required, strict=True)}
            return table_of_rows(path, cells, names, rows[position + 1 :])
    return None


def _is_title(cells: list[str], below: Rows) -> bool:
    return sum(map(bool, cells)) == 1 and bool(below) and sum(map(bool, below[0][1])) > 2


def _by_content(path: Path, rows: Rows, is_photo: Callable[[str], object], file_column: str | None) -> Table | None:
    """Find the column whose cells name photos. The row above the first of them is the header, if there is one."""
    rows = [(line, _rejoined(cells, is_photo)) for line, cells in rows]
    hits: dict[int, list[int]] = {}
    for row, (_, cells) in enumerate(rows[:_SAMPLED_ROWS]):
        for column, cell in enumerate(cells if len(cells) > 1 else ()):
            if cell and is_photo(cell):
                hits.setdefault(column, []).append(row)
    if file_column:
        hits = {column: found for column, found in hits.items() if str(column + 1) == file_column}
    if not hits:
        return None

    def likeness(column: int) -> tuple[bool, int]:
        names = {rows[row][1][column] for row in hits[column]}
        return not all(map(str.isdecimal, names)), len(names)  # Row numbers and classes can look like 1.jpg too.

    def is_other(column: int) -> bool:
        above = rows[max(0, hits[column][0] - 1)][1]
        title = plain("".join(above[column : column + 1]))
        return len(hits) > 1 and title in ("", "unnamed:0", "class", "target", *OTHER_NAMES["class"])

    best, *others = sorted((column for column in hits if not is_other(column)), key=likeness, reverse=True) or [0]
    if others and likeness(others[0]) == likeness(best):
        raise InputError(
            f"the columns {best + 1} and {others[0] + 1} of {path} both name photos. Choose with --file-column"
        )
    width = Counter(len(rows[row][1]) for row in hits[best]).most_common(1)[0][0]
    # Titles and comments are narrower than the table, or have a single cell that is filled.
    start = next(
        row
        for row, (_, cells) in enumerate(rows)
        if row == hits[best][0]
        or (any(map(_IMAGE_NAME.fullmatch, cells)) and not cells[0].startswith("#"))
        or (len(cells) == width and sum(map(bool, cells)) > 1 and not cells[0].startswith(("#", "sep=")))
    )
    first = rows[start][1]
    if start < hits[best][0] and not any(map(_IMAGE_NAME.fullmatch, first)) and not first[best].isdecimal():
        return table_of_rows(path, first, {best: "file"}, rows[start + 1 :])
    numbers = [str(column + 1) for column in range(max(len(cells) for _, cells in rows[start:]))]
    return replace(table_of_rows(path, numbers, {best: "file"}, rows[start:]), titles={})


def _rejoined(cells: list[str], is_photo: Callable[[str], object]) -> list[str]:
    """Put together a photo's name that its own spaces divided."""
    end = next((at + 1 for at, cell in enumerate(cells) if _IMAGE_NAME.fullmatch(cell)), 0)
    return [name, *cells[end:]] if end > 1 and is_photo(name := " ".join(cells[:end])) else cells


def table_of_rows(path: Path, titles: list[str], names: Mapping[int, str], rows: Rows) -> Table:
    """Return the rows as columns, with those at the positions in `names` renamed."""
    if not rows:
        raise InputError(f"{path} has a header but no rows. Add a row for each image")
    displaced = {name: f"{name} (other)" for name in names.values() if name not in [titles[at].lower() for at in names]}
    header = [names.get(at) or displaced.get(title.lower(), title.lower()) for at, title in enumerate(titles)]
    named = {name: position for position, name in enumerate(header) if name}
    if repeated := [name for name, count in Counter(header).items() if name and count > 1]:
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
    table = Table(path, columns, [line for line, _ in rows], {name: titles[at] for name, at in named.items()})
    for name in OTHER_NAMES.keys() & columns.keys():
        table.require_one_line(name)
    return table
