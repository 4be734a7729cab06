"""A table that sorts a model's classes into groups, such as indoor and outdoor."""

import unicodedata
from pathlib import Path

from visaudit.data.tables import read_table
from visaudit.errors import InputError


def read_class_groups(path: Path) -> dict[str, list[str]]:
    table, groups = read_table(path, ("class", "group")), dict[str, list[str]]()
    first_spelling: dict[str, str] = {}
    for row, (name, group) in enumerate(zip(table.columns["class"], table.columns["group"], strict=True)):
        if not name or not group:
            raise table.fault(row, "the class or its group is empty. Fill it in or remove the row")
        folded = unicodedata.normalize("NFKC", group).casefold().rstrip(".")
        groups.setdefault(first_spelling.setdefault(folded, group), []).append(name)
    if len(groups) < 2:
        raise InputError(f"{path} has only one group. Give at least two")
    return groups
