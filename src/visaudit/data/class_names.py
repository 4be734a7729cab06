"""The matching of a dataset's classes to a model's outputs, by name and never by position."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

from visaudit.errors import InputError, unknown_name

IMAGENET_CLASSES = 1000
_WORDNET_ID = re.compile(r"[nN][0-9]{8}(?![0-9])")
_INDEX = re.compile(r" \([0-9]+\)$")
_NUMBERING = re.compile(r"^([0-9]+[._ -]+|[nN][0-9]{8}[._ -]+)(?=[^\W\d])")


@cache
def imagenet_aliases() -> list[tuple[str, ...]]:
    """Return, for each of ImageNet's classes, its usual name, its other names and its WordNet id."""
    from timm.data import ImageNetInfo  # It imports torch, which a refusal of bad input should not wait for.

    info = ImageNetInfo()
    return [
        (*info.index_to_description(index, detailed=False).split(", "), info.index_to_label_name(index))
        for index in range(IMAGENET_CLASSES)
    ]


def output_aliases(names: Sequence[str], outputs: int) -> list[tuple[str, ...]]:
    """Return every name of each output. A model with 1,000 outputs and no names is taken to be ImageNet's."""
    if not names:
        return imagenet_aliases() if outputs == IMAGENET_CLASSES else [()] * outputs
    if len(names) != outputs:
        raise InputError(
            f"the model has {outputs} outputs and {len(names)} class names. Give a name for each, in order"
        )
    imagenet = imagenet_aliases() if outputs == IMAGENET_CLASSES or any(map(_WORDNET_ID.match, names)) else []
    by_id = {aliases[-1]: aliases for aliases in imagenet}
    same = sum(name.split(", ")[0] == aliases[0] for name, aliases in zip(names, imagenet, strict=False))
    if outputs == IMAGENET_CLASSES and same > 0.9 * outputs:
        return [(*aliases, name) for name, aliases in zip(names, imagenet, strict=True)]
    return [
        (*by_id[name[:9]], name) if name[:9] in by_id else tuple(dict.fromkeys([name, *name.split(", ")]))
        for name in names
    ]


def distinct_names(aliases: Sequence[Sequence[str]]) -> list[str]:
    """Return a name for each output. A name that occurs twice, as ImageNet's two cranes do, gets its index."""
    names = [known[0] if known else f"class {index}" for index, known in enumerate(aliases)]
    counts = Counter(names)
    return [name if counts[name] == 1 else f"{name} ({index})" for index, name in enumerate(names)]


class Match(NamedTuple):
    """The output that a class name refers to, if there is exactly one, and how it was found."""

    output: int | None
    how: str  # Such as "name", "WordNet id" or "number"; with no output, "ambiguous" or "none".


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
                (plain, plain_name(alias)),
                (unnumbered, plain_name(_NUMBERING.sub("", alias))),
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
            plain.get(plain_name(name)),
            plain.get(plain_name(_NUMBERING.sub("", name))),
            unnumbered.get(plain_name(name)),
        )
        outputs = next(filter(None, tried), set())
        return Match(min(outputs), "name") if len(outputs) == 1 else Match(None, "ambiguous" if outputs else "none")

    return {name: match(name) for name in names}


def match_classes(names: Sequence[str], aliases: Sequence[Sequence[str]]) -> dict[str, int]:
    """Return the output for each name that has exactly one."""
    return {name: found.output for name, found in explain_matches(names, aliases).items() if found.output is not None}


def spoken(name: str) -> str:
    """Return a folder's name as plain words, for an image–text model to read."""
    return " ".join(_NUMBERING.sub("", _INDEX.sub("", name)).replace("_", " ").split()) or name


def plain_name(text: str) -> str:
    """Return a name without its case, spaces and punctuation, but for the sign and the point of a number."""
    return re.sub(r"(?!^-[0-9]|(?<=[0-9])\.[0-9])[\W_]", "", unicodedata.normalize("NFKC", text)).casefold()


def class_outputs(wanted: Sequence[str], aliases: Sequence[Sequence[str]]) -> list[int]:
    """Return the outputs that are meant by names, WordNet ids, indices or inclusive ranges such as 151-268."""
    named, outputs = match_classes(wanted, aliases), set()
    named = {name: index for index, name in enumerate(distinct_names(aliases)) if name in wanted} | named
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
