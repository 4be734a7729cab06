"""The matching of a dataset's classes to a model's outputs, by name and never by position."""

import re
import unicodedata
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Literal, NamedTuple

from timm.data import ImageNetInfo

from visaudit.data.text import read_json, read_text
from visaudit.errors import InputError, unknown_name

IMAGENET_CLASSES = 1000
_WORDNET_ID = re.compile(r"[nN][0-9]{8}(?![0-9])")
_HEADER = re.compile(
    r"""(["']?(class(es)?|labels?|names?|index|idx|id|category)["']?[,;\t _]*)+|[,;\t]\w*""", re.IGNORECASE
)
_INDEXED = (
    re.compile(r"(?P<index>[0-9]{1,6})\s*[,;:\t ]\s*(?P<name>.+)"),
    re.compile(r"(?P<name>.+?)\s*[,;:\t]\s*(?P<index>[0-9]{1,6})"),
)
_NUMBERING = re.compile(r"^([0-9]+[._ -]+|[nN][0-9]{8}[._ -]+)(?=[^\W\d])")


@cache
def imagenet_aliases() -> list[tuple[str, ...]]:
    """Return, for each of ImageNet's classes, its usual name, its other names and its WordNet id."""
    info = ImageNetInfo()
    return [
        (*info.index_to_description(index, detailed=False).split(", "), info.index_to_label_name(index))
        for index in range(IMAGENET_CLASSES)
    ]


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


def output_aliases(names: Sequence[str], outputs: int) -> list[tuple[str, ...]]:
    """Return every name of each output. A model with 1,000 outputs and no names is taken to be ImageNet's."""
    if not names:
        return imagenet_aliases() if outputs == IMAGENET_CLASSES else [()] * outputs
    if len(names) != outputs:
        raise InputError(
            f"the model has {outputs} outputs and {len(names)} class names. Give a name for each, in order"
        )
    imagenet = imagenet_aliases()
    by_id = {aliases[-1]: aliases for aliases in imagenet}
    same = sum(name.split(", ")[0] == aliases[0] for name, aliases in zip(names, imagenet, strict=False))
    if outputs == IMAGENET_CLASSES and same > 0.9 * outputs:
        return [(*aliases, name) for name, aliases in zip(names, imagenet, strict=True)]
    return [
        (*by_id[name[:9]], name) if name[:9] in by_id else tuple(dict.fromkeys([name, *name.split(", ")]))
        for name in names
    ]


class Match(NamedTuple):
    """The output that a class name refers to, if there is exactly one, and how it was found."""

    output: int | None
    how: Literal["name", "WordNet id", "number", "ambiguous", "none"]


def explain_matches(names: Sequence[str], aliases: Sequence[Sequence[str]]) -> dict[str, Match]:
    """Match each class name to an output, and say how.

    Case, spaces, punctuation and leading numbers, as in `001.Blue_Jay`, matter only where they must. A bare number is
    an index, but only for a model whose outputs have no names.
    """
    exact: dict[str, set[int]] = {}
    plain: dict[str, set[int]] = {}
    unnumbered: dict[str, set[int]] = {}
    for index, output_names in enumerate(aliases):
        for alias in output_names:
            for table, form in (
                (exact, alias),
                (plain, _plain(alias)),
                (unnumbered, _plain(_NUMBERING.sub("", alias))),
            ):
                if form:
                    table.setdefault(form, set()).add(index)
    numbers = [int(name) for name in names if re.fullmatch(r"[0-9]{1,6}", name)]
    # With one out of range, they may well count from 1.
    by_number = not exact and max(numbers, default=0) < len(aliases)

    def match(name: str) -> Match:
        if by_number and re.fullmatch(r"[0-9]{1,6}", name):
            return Match(int(name), "number")
        if (wordnet := _WORDNET_ID.match(name)) and len(outputs := plain.get(wordnet[0].lower(), set())) == 1:
            return Match(min(outputs), "WordNet id")
        # A number is dropped from one side only, or "2 door" would match "4 door".
        tried = (
            exact.get(name),
            plain.get(_plain(name)),
            plain.get(_plain(_NUMBERING.sub("", name))),
            unnumbered.get(_plain(name)),
        )
        outputs = next(filter(None, tried), set())
        return Match(min(outputs), "name") if len(outputs) == 1 else Match(None, "ambiguous" if outputs else "none")

    return {name: match(name) for name in names}


def match_classes(names: Sequence[str], aliases: Sequence[Sequence[str]]) -> dict[str, int]:
    """Return the output for each name that has exactly one."""
    return {name: found.output for name, found in explain_matches(names, aliases).items() if found.output is not None}


def spoken(name: str) -> str:
    """Return a folder's name as plain words, for an image–text model to read."""
    return " ".join(_NUMBERING.sub("", name).replace("_", " ").split()) or name


def _plain(text: str) -> str:
    return re.sub(r"(?!^-[0-9]|(?<=[0-9])\.[0-9])[\W_]", "", unicodedata.normalize("NFKC", text)).casefold()


def class_outputs(wanted: Sequence[str], aliases: Sequence[Sequence[str]]) -> list[int]:
    """Return the outputs that are meant by names, WordNet ids, indices or inclusive ranges such as 151-268."""
    named, outputs = match_classes(wanted, aliases), set()
    for text in wanted:
        if text in named:
            outputs.add(named[text])
        elif span := re.fullmatch(r"([0-9]+)(?:-([0-9]+))?", text):
            first, last = int(span[1]), int(span[2] or span[1])
            if not first <= last < len(aliases):
                raise InputError(f"'{text}' is not within the model's outputs, 0 to {len(aliases) - 1}. Correct it")
            outputs.update(range(first, last + 1))
        elif shared := [str(index) for index, names in enumerate(aliases) if text in names]:
            raise InputError(f"several classes are called '{text}'. Give an index: {' or '.join(shared)}")
        else:
            raise unknown_name(
                "class", text, [names[0] if names else str(index) for index, names in enumerate(aliases)]
            )
    return sorted(outputs)
