"""Prompts for a generator, written without a language model."""

from collections.abc import Sequence

from visaudit.studies.reliance.method.records import Hypothesis

# Varied from prompt to prompt, so that no one composition decides a result.
_INCIDENTALS = (
    "snapshot",
    "eye level",
    "natural colours",
    "everyday scene",
    "documentary photograph",
    "taken with a phone",
    "candid",
    "realistic detail",
    "travel photograph",
    "amateur photograph",
)


def prompt_for(concept: str, states: Sequence[tuple[Hypothesis, bool]], number: int) -> str:
    """An image in which each attribute is present or absent, as `states` says."""
    phrases = [hypothesis.phrase if wanted else hypothesis.opposite for hypothesis, wanted in states]
    subject = ", ".join(filter(None, phrases)) or concept
    return f"a photo of {subject}, {_INCIDENTALS[number % len(_INCIDENTALS)]}"
