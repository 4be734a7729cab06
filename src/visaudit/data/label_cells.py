"""Reads the labels in a table's cells: one in each, a list in each, or a column for each class."""

import re
from collections import Counter
from collections.abc import Sequence

from visaudit.data.cells import list_items
from visaudit.data.tables import Table, flag_in, plain

Labels = tuple[str, ...]
_MISSING = ("", "NaN", "nan", "<NA>", "#N/A")
_BRACKETED = re.compile(r"\[.*\]|\(['\"].*\)|\{['\"].*\}|\(\)|set\(\)", re.DOTALL)
_PLURALS = ("tags", "labels", "classes", "categories", "genres", "targets", "attributeids", "findinglabels")


def listed_labels(table: Table, column: str) -> tuple[list[Labels], list[str]]:
    """Return each row's labels from one column, and a note if its cells might have been meant as lists."""
    cells, notes = {cell for cell in table.columns[column] if cell not in _MISSING}, []
    title = table.titles.get(column, column)
    if record := next((cell for cell in cells if is_record(cell)), None):
        raise table.fault(
            table.columns[column].index(record), f"'{title}' holds a record, not a class. Name another column"
        )
    if cells and (all(map(_BRACKETED.fullmatch, cells)) or any(map(list_items, cells))):
        parts = {cell: _bracketed(cell) if _BRACKETED.fullmatch(cell) else [cell] for cell in cells}
    elif any(re.search("[|;]", cell) for cell in cells):
        parts = {cell: re.split("[|;]", cell) for cell in cells}
    else:
        separator = "," if any("," in cell for cell in cells) else None
        parts = {cell: [part.strip() for part in cell.split(separator)] for cell in cells}
        verdict = _are_lists(list(parts.values()), plain(title), by_spaces=separator is None)
        if verdict is None:
            example = min(cell for cell, found in parts.items() if len(found) > 1)
            notes.append(
                f"Each cell of '{title}' in {table.path.name}, such as {example!r}, was read as one class. "
                "If it lists several, put | between them."
            )
        if not verdict:
            parts = {cell: [cell] for cell in cells}
    # In a column with gaps, pandas writes the class 1 as 1.0.
    labels = {
        cell: tuple(re.sub(r"^(-?[0-9]+)\.0$", r"\1", part.strip()) for part in found if part.strip())
        for cell, found in parts.items()
    }
    if _are_vectors(list(labels.values())):
        labels = {
            cell: tuple(str(at) for at, flag in enumerate(found) if flag == "1") for cell, found in labels.items()
        }
    return [tuple(dict.fromkeys(labels.get(cell, ()))) for cell in table.columns[column]], notes


def is_record(cell: str) -> bool:
    """Return whether a cell holds named fields, as Hugging Face's column of objects does."""
    return bool(re.match(r"""\[?\s*\{\s*["'][^"']*["']\s*:""", cell))


def class_flags(cells: Sequence[str]) -> list[bool | None]:
    """Return whether each cell marks its column's class, or None if that is unclear. CelebA writes -1 for no."""
    distinct = set(cells)
    flags = {cell: cell.lower() == "x" or (flag_in(cell) if cell not in _MISSING else False) for cell in distinct}
    if distinct <= {"1", "-1"}:
        flags["-1"] = False
    return [flags[cell] for cell in cells]


def marked_labels(table: Table, columns: Sequence[str]) -> list[Labels]:
    """Return each row's labels from a column for each class."""
    marked = {}
    for column in columns:
        flags = class_flags(table.columns[column])
        if None in flags:
            row = flags.index(None)
            raise table.fault(row, f"the class '{column}' is {table.columns[column][row]!r}. Write 0 or 1")
        marked[table.titles.get(column, column)] = flags
    return [tuple(name for name, flags in marked.items() if flags[row]) for row in range(len(table.lines))]


def _bracketed(cell: str) -> list[str]:
    """Return the items of a list as JSON, Python or NumPy writes it."""
    inner = cell.removeprefix("set")[1:-1]
    return list_items(cell) or [part.strip().rstrip(".") for part in inner.split("," if "," in inner else None)]


def _are_vectors(lists: list[Labels]) -> bool:
    """Return whether the lists have a 0 or 1 for each class, as [0, 1, 0] has, instead of naming classes."""
    lengths = set(map(len, lists))
    return len(lengths) == 1 and min(lengths) > 1 and {part for parts in lists for part in parts} == {"0", "1"}


def _are_lists(cells: list[list[str]], title: str, by_spaces: bool) -> bool | None:
    """Return whether cells that hold spaces or commas are lists, or None if that is in doubt.

    "haze primary" is two tags and "golf ball" is one class. Only the rest of the column can tell which.
    """
    longer = [parts for parts in cells if len(parts) > 1]
    if not longer:
        return False
    counts = Counter(part for parts in cells for part in set(parts))
    alone = {parts[0] for parts in cells if len(parts) == 1}
    composed = sum(alone.issuperset(parts) for parts in longer)
    shared = max(counts.values()) > 1
    if (by_spaces and all(map(str.isdecimal, counts))) or (title == "tags" and shared):
        return True
    if 2 * composed > len(longer) and (composed > 1 or title in _PLURALS or not by_spaces):
        return True
    if title in _PLURALS and shared and (not by_spaces or (len(cells) > len(counts) and len(set(map(len, cells))) > 1)):
        return True
    return None if composed or title == "tags" or (title in _PLURALS and shared) else False
