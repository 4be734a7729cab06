"""The topics and facts that neurons are generated from, each split between the default interpreter and the tests."""

from collections.abc import Iterator
from functools import cache
from importlib.resources import files
from typing import NamedTuple

Facts = dict[str, dict[str, str]]  # By thing, then by attribute.


class Topic(NamedTuple):
    """A topic, with the words that the search knows and those that are held out for the tests."""

    name: str
    known: tuple[str, ...]
    held_out: tuple[str, ...]


class Kind(NamedTuple):
    """A kind of thing, such as "a country", with facts that the search knows and facts held out for the tests."""

    name: str
    attributes: tuple[str, ...]
    known: Facts
    held_out: Facts

    def giving(self, attribute: str) -> str:
        """Describe a relation's output, as in "the capital of that country"."""
        return f"the {attribute} of that {self.name.partition(' ')[2]}"


@cache
def topics() -> tuple[Topic, ...]:
    """Return the built-in topics."""
    rows = (line.split(": ") for line in _lines("topics.txt"))
    return tuple(Topic(name, *(tuple(half.split(", ")) for half in words.split(" | "))) for name, words in rows)


@cache
def kinds() -> tuple[Kind, ...]:
    """Return the built-in kinds of thing, whose entries are known and held out by turns."""
    found: list[Kind] = []
    for line in _lines("facts.txt"):
        first, *rest = line.strip("[]").split("; ")
        if line.startswith("["):
            found.append(Kind(first, tuple(rest), {}, {}))
        else:
            _, attributes, known, held_out = found[-1]
            (held_out if len(known) > len(held_out) else known)[first] = dict(zip(attributes, rest, strict=True))
    return tuple(found)


def _lines(name: str) -> Iterator[str]:
    lines = files("visaudit.studies.find.method.neurons").joinpath(name).read_text(encoding="utf-8").splitlines()
    return (line for line in lines if not line.startswith("#"))
