"""The built-in list of visual words."""

from importlib.resources import files
from typing import NamedTuple


class Word(NamedTuple):
    """`frame` joins the word to a concept, as in "{word} {concept}" or "{concept} in the {word}"."""

    text: str
    frame: str

    def phrase(self, concept: str) -> str:
        return self.frame.format(word=self.text, concept=concept)


def builtin_words() -> tuple[Word, ...]:
    """Plainer words come first, so that they are the ones kept when near-duplicates are dropped."""
    words: list[Word] = []
    frame = ""
    for line in files("visaudit.data").joinpath("words.txt").read_text(encoding="utf-8").splitlines():
        if line.startswith("["):
            frame = line.strip("[]")
        elif not line.startswith("#"):
            words += (Word(text.strip(), frame) for text in line.split(",") if text.strip())
    return tuple(words)
