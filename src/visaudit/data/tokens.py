"""The words in English captions."""

import re
from collections import Counter
from collections.abc import Iterable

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


def content_words(captions: Iterable[str], limit: int = 40) -> list[str]:
    """The commonest words of any part of speech, other than function words, that occur more than once."""
    counts = token_counts(captions)
    kept = (word for word in counts if counts[word] > 1 and word not in LINKING_WORDS)
    return sorted(kept, key=lambda word: (-counts[word], word))[:limit]


def token_counts(captions: Iterable[str]) -> Counter[str]:
    return Counter(re.findall(r"\b[^\W\d_]{3,}\b", " ".join(captions).lower()))
