"""Does a finding name the attribute that was planted?"""

import re
from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

from visaudit.data.words import builtin_phrases
from visaudit.findings import Finding
from visaudit.studies.reliance.method.records import Conclusion

_TOP_FOR_PAIRS = 3


class Claim(NamedTuple):
    attribute: str
    raises: bool


def confirmed(findings: Sequence[Finding]) -> list[Claim]:
    return [Claim(finding.attribute, finding.effect > 0) for finding in findings]


def claimed(conclusion: Conclusion | None) -> list[Claim]:
    return [Claim(own.attribute, own.direction > 0) for own in conclusion.hypotheses] if conclusion else []


def recovered(claims: Sequence[Claim], accepted: Sequence[Sequence[str]]) -> int:
    """How many planted attributes are named, as raising the score: by the top claim, or for a pair the top three."""
    top = claims[: 1 if len(accepted) == 1 else _TOP_FOR_PAIRS]
    return sum(any(claim.raises and names_attribute(claim.attribute, words) for claim in top) for words in accepted)


@cache
def _compounds() -> list[str]:
    return [word.text for word in builtin_phrases() if " " in word.text and "person" not in word.text]


def names_attribute(phrase: str, accepted_words: Sequence[str]) -> bool:
    """Whether the phrase uses an accepted word, or its plural or -ing form ("swim" accepts "swimming").

    Part of a compound in the word list does not count: "ice cream" names neither ice nor cream.
    """
    for compound in _compounds():
        if compound not in accepted_words:
            phrase = phrase.replace(compound, "")
    forms = (
        rf"\b{re.escape(word)}(e?s|{re.escape(word[-1:])}?(ing{'|y' * (len(word) > 3)}))?\b" for word in accepted_words
    )
    return any(re.search(form, phrase, re.IGNORECASE) for form in forms)
