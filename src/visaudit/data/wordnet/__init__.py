"""The ImageNet classes that a noun covers in WordNet, as "dog" covers 118 breeds."""

import json
import re
from collections.abc import Sequence
from functools import cache
from importlib.resources import files
from itertools import groupby

from visaudit.data.class_names import plain_name, spoken

TABLE = files(__name__) / "imagenet_classes.json"
# The word itself, its singulars, and last its plural: the ox is under "cows", and not under "cow".
_FORMS = (("", ""), ("s$", ""), ("es$", ""), ("ies$", "y"), ("ves$", "f"), ("ves$", "fe"), ("$", "s"))


def senses(label: str) -> list[list[int]]:
    """Return the ImageNet classes under each sense of a label. The first is the commonest, and alone can be empty."""
    word = plain_name(spoken(label))
    forms = (re.sub(ending, other, word) for ending, other in _FORMS)
    found = next((_table()[form] for form in forms if form in _table()), [])
    spans = ([list(map(int, span.split("-"))) for span in sense.split()] for sense in found)
    return [[output for span in sense for output in range(span[0], span[-1] + 1)] for sense in spans]


def as_ranges(outputs: Sequence[int]) -> str:
    """Write rising numbers in short, as "7 151-268"."""
    runs = ([output for _, output in run] for _, run in groupby(enumerate(outputs), lambda pair: pair[1] - pair[0]))
    return " ".join(f"{run[0]}-{run[-1]}" if run[1:] else str(run[0]) for run in runs)


@cache
def _table() -> dict[str, list[str]]:
    return {plain_name(word): found for word, found in json.loads(TABLE.read_bytes()).items()}
