"""The reader of the lists that name a model's outputs."""

import re
from collections.abc import Sequence
from pathlib import Path

from visaudit.data.text import read_json, read_text
from visaudit.errors import InputError

_HEADER = re.compile(
    r"""(["']?(class(es)?|labels?|names?|index|idx|id|category)["']?[,;\t _]*)+|[,;\t]\w*""", re.IGNORECASE
)
_INDEXED = (
    re.compile(r"(?P<index>[0-9]{1,6})\s*[,;:\t ]\s*(?P<name>.+)"),
    re.compile(r"(?P<name>.+?)\s*[,;:\t]\s*(?P<index>[0-9]{1,6})"),
)


def read_class_names(source: Path | Sequence[str] | None) -> tuple[str, ...]:
    """Return class names in output order, from a sequence or a file.

    A file has a name per line, with or without its index, or is a JSON list or a JSON map with indices.
    """
    if not isinstance(source, Path):
        return tuple(source or ())
    names = _from_json(source) if source.suffix.lower() == ".json" else _from_lines(read_text(source).splitlines())
    if not names:
        raise InputError(f"{source} names no classes. Write one per line, in the order of the model's outputs")
    return tuple(names)


def _from_lines(lines: list[str]) -> list[str]:
    lines = [bare for line in lines if (bare := line.strip().strip("{}[]").strip().rstrip(",;"))]
    if len(lines) == 1:
        lines = re.split(r"\s*[,;\t]\s*", lines[0])
    elif lines and _HEADER.fullmatch(lines[0]):
        lines = lines[1:]
    for pattern in _INDEXED:
        found = [match for line in lines if (match := pattern.fullmatch(line))]
        by_index = {int(match["index"]): _unquoted(match["name"]) for match in found}
        first = min(by_index, default=0)
        # "1 dollar" and "2 dollar" are names, not one name with two indices.
        distinct = len(set(by_index.values())) > 0.9 * len(lines)
        if distinct and first <= 1 and sorted(by_index) == list(range(first, first + len(lines))):
            return [by_index[index] for index in sorted(by_index)]
    return [_unquoted(line) for line in lines]


def _unquoted(text: str) -> str:
    return text[1:-1] if len(text) > 1 and text[0] == text[-1] and text[0] in "'\"" else text


def _from_json(path: Path) -> list[str]:
    content = read_json(path)
    if isinstance(content, dict):
        by_name = all(isinstance(value, int) for value in content.values())
        by_index = {str(value): key for key, value in content.items()} if by_name else content
        content = [by_index.get(str(index)) for index in range(len(content))]
        # Keras lists a WordNet id and a name for each class.
        content = [" ".join(map(str, entry)) if isinstance(entry, list) else entry for entry in content]
    if not isinstance(content, list) or not all(isinstance(name, str) for name in content):
        raise InputError(
            f"{path} is neither a list of class names nor a map of indices from 0. Write one name per line"
        )
    return content
