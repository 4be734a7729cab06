"""The reader of the lists that name a model's outputs."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from visaudit.data.cells import BINARY_SUFFIXES, HEADER_WITHIN_ROWS, Rows, list_items, possible_rows, record_rows
from visaudit.data.tables import plain
from visaudit.data.text import YAML_SUFFIXES, read_json, read_text, read_yaml
from visaudit.errors import InputError

_HEADER = re.compile(
    r"""(["']?(class(es)?|labels?|names?|index|idx|id|category)["']?[,;\t _]*)+|[,;\t]\w*|"x\"""", re.IGNORECASE
)
_INDEXED = (
    re.compile(r"""["']?(?P<index>[0-9]{1,6})["']?(\s*(?P<mark>[,;:\t|=]|[.)]\s)\s*| +)(?P<name>.+)"""),
    re.compile(r"""(?P<name>.+?)(\s*(?P<mark>[,;:\t|=])\s*| +)["']?(?P<index>[0-9]{1,6})["']?"""),
)
# In order of preference. R calls a lone column "x", and pandas calls it "0".
_NAME_COLUMNS = (
    *("name", "classname", "labelname", "categoryname", "displayname", "names", "class", "label", "category"),
    *("classes", "labels", "attributename", "species", "description", "x", "0"),
)
_INDEX_COLUMNS = re.compile(r"(class|label|category|attribute|output)?(index|idx|id|number|no)|class|label|target")
_NAME_KEYS = (
    *("id2label", "idx_to_class", "class_to_idx", "label2id", "names", "class_names", "label_names", "classes"),
    *("labels", "categories"),
)
_PLACES = re.compile(r"/[a-z]/(?=.)")  # Places365 files each name under its first letter.


def read_class_names(source: Path | Sequence[str] | None) -> tuple[str, ...]:
    """Return class names in output order, from a sequence or a file. Two outputs may have the same name.

    A file has a name per line, with or without its index, or is a table with a column of names, or is JSON or YAML
    that holds a list or a map with indices.
    """
    if not isinstance(source, Path):
        return tuple(source or ())
    if source.suffix.lower() == ".json":
        names = _from_content(source, read_json(source))
    elif source.suffix.lower() in YAML_SUFFIXES:
        names = _from_content(source, read_yaml(source))
    else:
        names = _from_file(source)
    names = [name.strip() or name for name in names]
    if "" in names:
        raise InputError(f"{source} has no name for output {names.index('')}. Fill it in")
    if not names:
        raise InputError(f"{source} names no classes. Write one per line, in the order of the model's outputs")
    if all(map(_PLACES.match, names)):
        names = [name[len("/a/") :] for name in names]
    return tuple(names)


def _from_file(path: Path) -> list[str]:
    readings = list(possible_rows(path))
    if names := next(filter(None, (_from_table(path, rows) for rows in readings)), None):
        return names
    if path.suffix.lower() in BINARY_SUFFIXES:
        return _from_lines(["\t".join(filter(None, cells)) for _, cells in next(filter(None, readings), [])])
    lines = [line.strip(" ") for line in read_text(path).splitlines() if line.strip()]
    # Among single characters "#" is a class, and so it is where every name starts with it.
    lines = [line for line in lines if not re.match(r"#.|sep=.$", line)] or lines
    return list_items("\n".join(lines)) or _from_lines(lines)


def _from_table(path: Path, rows: Rows) -> list[str] | None:
    """Return the column of names under a header, in the order of the column of indices if there is one."""
    for position, (_, titles) in enumerate(rows[:HEADER_WITHIN_ROWS]):
        header, below = list(map(plain, titles)), rows[position + 1 :]
        if len(header) < 2 or not below or any(any(cells[len(header) :]) for _, cells in below):
            continue
        columns = {
            title: [cells[at] if at < len(cells) else "" for _, cells in below] for at, title in enumerate(header)
        }
        whole = {title for title, cells in columns.items() if all(re.fullmatch(r"[0-9]+(\.0)?", c) for c in cells)}
        named = [title for title in _NAME_COLUMNS if title in columns and (len(title) > 1 or header == ["", title])]
        if not named or any(title.isdecimal() for title in header if title not in named):
            continue
        names = columns[next((title for title in named if title not in whole), named[0])]
        if "" in names:
            raise InputError(f"{path}, line {below[names.index('')][0]}: the name is empty. Fill it in")
        if wordnet := next((c for c in columns.values() if all(re.fullmatch("n[0-9]{8}", id_) for id_ in c)), None):
            names = names if wordnet is names else [f"{id_} {name}" for id_, name in zip(wordnet, names, strict=True)]
        indexed = [t for t in header if t in whole and _INDEX_COLUMNS.fullmatch(t) and columns[t] is not names]
        orders = [[int(float(cell)) for cell in columns[title]] for title in indexed]
        return _in_order(path, names, orders) if orders else names
    return None


def _in_order(path: Path, names: list[str], orders: list[list[int]]) -> list[str]:
    """Sort names by their indices. Ids with gaps, as COCO's have, can stand for outputs only if they are in order."""
    counting = [order for order in orders if sorted(order) in ([*range(len(names))], [*range(1, len(names) + 1)])]
    results = {tuple(name for _, name in sorted(zip(order, names, strict=True))) for order in counting}
    if len(results) == 1:
        return list(results.pop())
    if not results and orders[0] == sorted(set(orders[0])):
        return names
    cause = "has two columns of indices that disagree" if results else "repeats or skips an index"
    raise InputError(f"{path} {cause}. Write one name per line, in the order of the model's outputs")


def _from_lines(lines: list[str]) -> list[str]:
    lines = [bare for line in lines if (bare := line.strip().strip("{}[]").strip().rstrip(",;"))]
    if len(lines) == 1 and not (_HEADER.fullmatch(lines[0]) and re.search("[,;\t]", lines[0])):
        lines = re.split(r"\s*[,;\t]\s*", lines[0])
    elif lines and _HEADER.fullmatch(lines[0]):
        lines = lines[1:]
    for pattern in _INDEXED:
        found = [match for line in lines if (match := pattern.fullmatch(line))]
        by_index = {int(match["index"]): _unquoted(match["name"]) for match in found}
        first = min(by_index, default=0)
        # "1 dollar" and "2 dollars" are names, not one name with two indices.
        distinct = len({name.removesuffix("s") for name in by_index.values()}) > (0.9 if first else 0.5) * len(lines)
        marked = all(match["mark"] for match in found)
        if (distinct or marked) and first <= 1 and sorted(by_index) == list(range(first, first + len(lines))):
            return [by_index[index] for index in sorted(by_index)]
        rises = len(by_index) == len(lines) and list(by_index) == sorted(by_index)
        if marked and rises and pattern is _INDEXED[0] and all(name[:1].isalpha() for name in by_index.values()):
            return list(by_index.values())  # Ids with gaps, as COCO's have.
    return [_unquoted(line) for line in lines]


def _unquoted(text: str) -> str:
    return text[1:-1] if len(text) > 1 and text[0] == text[-1] and text[0] in "'\"" else text


def _from_content(path: Path, content: Any) -> list[str]:
    """Return the names in JSON or YAML, which may be one entry of a configuration."""
    if isinstance(content, dict):
        content = next((content[key] for key in _NAME_KEYS if isinstance(content.get(key), dict | list)), content)
    if isinstance(content, list) and content and all(isinstance(record, dict) for record in content):
        content = _from_table(path, record_rows(enumerate(content, start=1)))
    if isinstance(content, dict):
        by_name = all(str(value).isdecimal() for value in content.values()) and (
            not all(map(str.isdecimal, content)) or all(isinstance(value, int) for value in content.values())
        )
        by_index = {str(value): key for key, value in content.items()} if by_name else content
        content = [by_index.get(str(index)) for index in range(len(content))]
        # Keras lists a WordNet id and a name for each class.
        content = [" ".join(map(str, entry)) if isinstance(entry, list) else entry for entry in content]
    if not isinstance(content, list) or not all(isinstance(name, str | int) for name in content):
        raise InputError(
            f"{path} is neither a list of class names nor a map of indices from 0. Write one name per line"
        )
    return list(map(str, content))
