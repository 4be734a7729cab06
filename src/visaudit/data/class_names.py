"""Matches a dataset's classes to a model's outputs, by name and never by position."""

import re
from collections.abc import Sequence

from timm.data import ImageNetInfo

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
