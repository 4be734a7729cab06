"""Matches a dataset's classes to a model's outputs, by name and never by position."""

import re
from collections.abc import Sequence

from timm.data import ImageNetInfo

from visaudit.errors import InputError, unknown_name

IMAGENET_CLASSES = 1000


def imagenet_aliases() -> list[tuple[str, ...]]:
    """For each output: its usual name, its other names and its WordNet id."""
    info = ImageNetInfo()
    return [
        (*info.index_to_description(index, detailed=False).split(", "), info.index_to_label_name(index))
        for index in range(IMAGENET_CLASSES)
    ]


def match_classes(names: Sequence[str], aliases: Sequence[Sequence[str]]) -> dict[str, int]:
    """The output for each name that has exactly one, ignoring case, spaces and punctuation."""

    def plain(text: str) -> str:
        return re.sub(r"[\W_]+", "", text).casefold()

    outputs: dict[str, set[int]] = {}
    for index, own in enumerate(aliases):
        for alias in own:
            outputs.setdefault(plain(alias), set()).add(index)
    return {name: min(outputs[plain(name)]) for name in names if len(outputs.get(plain(name), ())) == 1}


def class_outputs(wanted: Sequence[str], aliases: Sequence[Sequence[str]]) -> list[int]:
    """The outputs meant by names, WordNet ids, indices or inclusive ranges such as 151-268."""
    named, outputs = match_classes(wanted, aliases), set()
    for text in wanted:
        if text in named:
            outputs.add(named[text])
        elif span := re.fullmatch(r"([0-9]+)(?:-([0-9]+))?", text):
            first, last = int(span[1]), int(span[2] or span[1])
            if not first <= last < len(aliases):
                raise InputError(f"'{text}' is not within the model's outputs, 0 to {len(aliases) - 1}. Correct it")
            outputs.update(range(first, last + 1))
        elif shared := [str(index) for index, own in enumerate(aliases) if text in own]:
            raise InputError(f"several classes are called '{text}'. Give an index: {' or '.join(shared)}")
        else:
            raise unknown_name("class", text, [own[0] if own else str(index) for index, own in enumerate(aliases)])
    return sorted(outputs)
