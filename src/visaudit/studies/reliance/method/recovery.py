"""Decides whether a finding names the attribute that was planted."""

import re
from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

from visaudit.data.words import builtin_phrases
from visaudit.findings import Finding
from visaudit.studies.reliance.method.records import Conclusion

_TOP_FOR_PAIRS = 3


class NamedEffect(NamedTuple):
    """An attribute, and whether it is said to raise the score."""

    attribute: str
    raises: bool


def confirmed(findings: Sequence[Finding]) -> list[NamedEffect]:
    """Return the effects that some findings name."""
    return [NamedEffect(_word(finding), finding.effect > 0) for finding in findings]


def wrong_names(findings: Sequence[Finding], accepted: Sequence[Sequence[str]]) -> int:
    """Count the findings that are named by a word, and do not say that a planted attribute raises the score."""
    worded = confirmed([finding for finding in findings if finding.kind == "word"])
    return sum(not any(recovered([effect], [words]) for words in accepted) for effect in worded)


def _word(finding: Finding) -> str:
    """Return a finding's word. Low brightness is what "dark" means, and no other measurement counts as a word."""
    if finding.kind == "measurement" and (finding.condition or "").startswith("whose brightness is under"):
        return "dark"
    return finding.attribute if finding.kind == "word" else ""


def claimed(conclusion: Conclusion | None) -> list[NamedEffect]:
    """Return the effects that a conclusion names, confirmed or not."""
    hypotheses = conclusion.hypotheses if conclusion else ()
    return [NamedEffect(hypothesis.attribute, hypothesis.direction > 0) for hypothesis in hypotheses]


def recovered(effects: Sequence[NamedEffect], accepted: Sequence[Sequence[str]]) -> int:
    """Count the planted attributes that are named as raising the score.

    `accepted` lists the words that name each. A single attribute must come first, and a pair within the top three.
    """
    top = effects[: 1 if len(accepted) == 1 else _TOP_FOR_PAIRS]
    return sum(any(effect.raises and names_attribute(effect.attribute, words) for effect in top) for words in accepted)


@cache
def _compounds() -> list[str]:
    return [word.text for word in builtin_phrases() if " " in word.text and "person" not in word.text]


def names_attribute(phrase: str, accepted_words: Sequence[str]) -> bool:
    """Return whether the phrase uses an accepted word, or its plural or -ing form ("swim" accepts "swimming").

    Part of a compound in the word list does not count: "ice cream" names neither ice nor cream.
    """
    for compound in _compounds():
        if compound not in accepted_words:
            phrase = phrase.replace(compound, "")
    forms = (
        rf"\b{re.escape(word)}(e?s|{re.escape(word[-1:])}?(ing{'|y' * (len(word) > 3)}))?\b" for word in accepted_words
    )
    return any(re.search(form, phrase, re.IGNORECASE) for form in forms)
