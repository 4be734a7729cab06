"""The built-in list of visual words."""

from collections.abc import Iterable, Sequence
from functools import cache
from importlib.resources import files
from typing import NamedTuple

_LOOSE = "{concept}, {word}"


class Word(NamedTuple):
    """`frame` joins the word to a concept, as in "{word} {concept}" or "{concept} in the {word}"."""

    text: str
    frame: str

    def phrase(self, concept: str) -> str:
        if self.frame == _LOOSE and concept.casefold() in self.text.casefold().split():
            return self.text
        return self.frame.format(word=self.text, concept=concept)


def loose_word(text: str) -> Word:
    """A word or phrase from outside the list, whose part of speech is unknown."""
    return Word(text, _LOOSE)


def with_extra_words(words: Sequence[Word], extra: Iterable[str]) -> tuple[Word, ...]:
    known = {word.text.casefold() for word in words}
    return (*words, *(loose_word(text) for text in dict.fromkeys(extra) if text.casefold() not in known))


def builtin_words() -> tuple[Word, ...]:
    """Plainer words come first, so that they are the ones kept when near-duplicates are dropped."""
    return _read("words.txt")


def builtin_phrases() -> tuple[Word, ...]:
    """The words, and phrases for counts, people, framing and image quality."""
    return builtin_words() + _read("phrases.txt")


def audit_phrases() -> tuple[Word, ...]:
    """Those, and the marks that collecting photos leaves in them."""
    return tuple({word.text: word for word in builtin_phrases() + _read("artefacts.txt")}.values())


@cache
def named_things() -> frozenset[str]:
    """The built-in objects, places and actions, as opposed to qualities, which seldom stand out in a photo."""
    return frozenset(word.text for word in builtin_words() if not word.frame.startswith("{word}"))


def _read(name: str) -> tuple[Word, ...]:
    words: list[Word] = []
    frame = ""
    for line in files("visaudit.data").joinpath(name).read_text(encoding="utf-8").splitlines():
        if line.startswith("["):
            frame = line.strip("[]")
        elif not line.startswith("#"):
            words += (Word(text.strip(), frame) for text in line.split(",") if text.strip())
    return tuple(words)
