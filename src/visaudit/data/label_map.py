"""The reader of the maps that say which of a model's classes each label stands for."""

import re
from pathlib import Path

from visaudit.data.cells import DELIMITERS, list_items, possible_rows
from visaudit.data.tables import plain
from visaudit.data.text import YAML_SUFFIXES, read_json, read_yaml
from visaudit.errors import InputError

_LABEL_COLUMNS = ("label", "labels", "class", "name", "yourlabel")
_NOTES = {"note", "notes", "comment", "comments", "remark", "remarks"}
_NUMBERS = re.compile(r"\[?[0-9]+(\s*[-–]\s*[0-9]+)?([\s,;|]+[0-9]+(\s*[-–]\s*[0-9]+)?)*\]?")
_ADVICE = "Write each label with its classes, as in dog,151-268"


def read_label_map(path: Path) -> dict[str, list[str]]:
    """Return the names, indices or ranges that follow each label, in a table's rows or in JSON or YAML."""
    found: dict[str, list[str]] = {}
    for label, cells in _entries(path):
        if not (outputs := [output for cell in cells for output in _outputs(cell)]) or not label:
            raise InputError(f"{path}: '{label or outputs[0]}' stands alone. {_ADVICE}")
        found.setdefault(label, []).extend(outputs)
    if not found:
        raise InputError(f"{path} maps no labels. {_ADVICE}")
    return found


def _entries(path: Path) -> list[tuple[str, list[str]]]:
    if (suffix := path.suffix.lower()) in (".json", *YAML_SUFFIXES):
        content = read_json(path) if suffix == ".json" else read_yaml(path)
        if not isinstance(content, dict):
            raise InputError(f'{path} is not a map. Write it as {{"dog": "151-268", "cat": ["tabby", "tiger cat"]}}')
        return [(key, list(map(str, value if isinstance(value, list) else [value]))) for key, value in content.items()]
    readings = [
        [cells for _, cells in rows if not cells[0].startswith(("#", "sep="))]
        for rows in possible_rows(path, ":=" + DELIMITERS[::-1])
    ]
    # The label ends at the first delimiter, whatever divides the classes after it.
    rows = min(readings, key=lambda rows: sum(len(cells[0]) for cells in rows), default=[])
    if rows and not rows[0][0] and len(rows[0]) > 2:  # pandas writes its index first.
        rows = [cells[1:] for cells in rows]
    header = list(map(plain, rows[0])) if rows else []
    if header[1:] == ["label"]:
        rows = [cells[::-1] for cells in rows[1:]]
    elif header and header[0] in _LABEL_COLUMNS:
        rows = [[cell for at, cell in enumerate(cells) if not {*header[at : at + 1]} & _NOTES] for cells in rows[1:]]
    return [(cells[0], cells[1:]) for cells in rows]


def _outputs(cell: str) -> list[str]:
    if _NUMBERS.fullmatch(cell):
        return re.findall(r"[0-9]+(?:-[0-9]+)?", re.sub(r"\s*[-–]\s*", "-", cell))
    return list_items(cell) or [part.strip() for part in re.split("[,;|]", cell) if part.strip()]
