"""The built-in lists of visual words, and the counting of words in English captions."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cache
from importlib.resources import files
from typing import NamedTuple

_LOOSE = "{concept}, {word}"
# WordNet lists these as nouns or adjectives in senses that captions never use, such as "are", the unit of area.
FUNCTION_WORDS = frozenset(
    """about above across after all along another any are around away been behind being below both but can does down
    each few fro had has have her here his inside its just like many may more most much near next off one other out
    outside over own past same several she some such then there through together two three four five under unlike
    upon very was what where while who whole will""".split()
)
LINKING_WORDS = FUNCTION_WORDS | frozenset(
    """against also among and appears beside between during for from him how image into not onto photo picture seems
    shows something than that the their them these they this those toward towards view
    wearing were when which with""".split()
)


class Word(NamedTuple):
    """A word and its `frame`, which joins it to a concept, as in "{word} {concept}" or "{concept} in the {word}"."""

    text: str
    frame: str

    def phrase(self, concept: str) -> str:
        """Return the phrase that describes a concept with this word, such as "red car"."""
        if self.frame == _LOOSE and concept.casefold() in self.text.casefold().split():
            return self.text
        return self.frame.format(word=self.text, concept=concept)


def loose_word(text: str) -> Word:
    """Return a word or phrase from outside the lists, whose part of speech is unknown."""
    return Word(text, _LOOSE)


def with_extra_words(words: Sequence[Word], extra: Iterable[str]) -> tuple[Word, ...]:
    """Return the words, followed by those of `extra` that are not among them."""
    known = {word.text.casefold() for word in words}
    return (*words, *(loose_word(text) for text in dict.fromkeys(extra) if text.casefold() not in known))


def builtin_words() -> tuple[Word, ...]:
    """Return the built-in words. Plainer ones come first, so that they stay when near-duplicates are dropped."""
    return _read("words.txt")


def builtin_phrases() -> tuple[Word, ...]:
    """Return the built-in words, and phrases for counts, people, framing and image quality."""
    return builtin_words() + _read("phrases.txt")


def audit_phrases() -> tuple[Word, ...]:
    """Return the built-in phrases, and those for the marks that collecting photos leaves in them."""
    return tuple({word.text: word for word in builtin_phrases() + _read("artefacts.txt")}.values())


@cache
def surroundings() -> tuple[str, ...]:
    """Return the built-in places and things that can be around an object."""
    frames = ("{concept} in", "{concept} on", "{concept} at", "{concept} with")
    return tuple(word.text for word in builtin_words() if word.frame.startswith(frames))


@cache
def animals() -> tuple[str, ...]:
    """Return the built-in animals."""
    return tuple(word.text for word in _read("words.txt", section="Animals"))


def _read(name: str, section: str | None = None) -> tuple[Word, ...]:
    words: list[Word] = []
    frame = heading = ""
    for line in files(__package__).joinpath(name).read_text(encoding="utf-8").splitlines():
        if line.startswith("["):
            frame = line.strip("[]")
        elif line.startswith("#"):
            heading = line.strip("# ")
        elif section in (None, heading):
            words += (Word(text.strip(), frame) for text in line.split(",") if text.strip())
    return tuple(words)


def content_words(captions: Iterable[str], limit: int = 40) -> list[str]:
    """Return the commonest words that occur more than once in the captions, other than function words."""
    counts = token_counts(captions)
    kept = (word for word in counts if counts[word] > 1 and word not in LINKING_WORDS)
    return sorted(kept, key=lambda word: (-counts[word], word))[:limit]


def token_counts(captions: Iterable[str]) -> Counter[str]:
    """Count the words of three or more letters in the captions, in lower case."""
    return Counter(re.findall(r"\b[^\W\d_]{3,}\b", " ".join(captions).lower()))
