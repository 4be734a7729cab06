"""Applies each family's search or control, and checks an answer about a function whose truth is unknown."""

from dataclasses import replace

import numpy as np

from visaudit.agents.messages import Chat
from visaudit.studies.find.method.agent import interpret_by_agent
from visaudit.studies.find.method.functions import exact_match
from visaudit.studies.find.method.neurons.interpreter import interpret_entity, interpret_relation
from visaudit.studies.find.method.numeric.interpreter import guess_constant, interpret_numeric
from visaudit.studies.find.method.numeric.scoring import errors
from visaudit.studies.find.method.probe import Answer, BlackBox, Observation, Probe, Span, random_stream
from visaudit.studies.find.method.strings.functions import sample_text
from visaudit.studies.find.method.strings.interpreter import interpret_string
from visaudit.studies.find.settings import SPAN, DescribeSettings, Family

_CHECKS = 64
_BLIND_GUESSES = {
    "strings": Answer("It returns its input.", "s"),
    "entities": Answer("It responds to some words."),
    "relations": Answer("It maps some words to others."),
}


def search(family: Family, probe: Probe, rng: np.random.Generator, span: Span = SPAN) -> Answer:
    """Interpret a function with the family's search, which needs no language model."""
    if family == "numeric":
        return interpret_numeric(probe, rng, span)
    if family == "strings":
        return interpret_string(probe, rng)
    return interpret_entity(probe) if family == "entities" else interpret_relation(probe)


def control(family: Family, probe: Probe) -> Answer:
    """Answer without understanding anything, to show how much of a score comes for free."""
    return guess_constant(probe) if family == "numeric" else _BLIND_GUESSES[family]


def describe_unknown(
    box: BlackBox, settings: DescribeSettings, seed: int, chat: Chat
) -> tuple[Answer, dict[str, float], list[Observation]]:
    """Interpret a function whose truth is unknown, and check the answer on inputs that the interpreter never saw.

    Returns the answer, the scores of that check and what the interpreter observed.
    """
    probe = Probe(box, settings.queries)
    if settings.interpreter == "search":
        answer = search(settings.family, probe, random_stream(seed, "search"), settings.span)
    else:
        answer = interpret_by_agent(probe, chat, settings, "agent", (), lambda *_: None, settings.span)
    check, failure = ({}, answer.failure) if answer.failure else _checked(answer, Probe(box, _CHECKS), settings, seed)
    return replace(answer, failure=failure), check, probe.observations


def _checked(answer: Answer, probe: Probe, settings: DescribeSettings, seed: int) -> tuple[dict[str, float], str]:
    rng = random_stream(seed, "check")
    if settings.family == "numeric":
        x = np.interp(np.arange(_CHECKS) + rng.random(_CHECKS), (0, _CHECKS), settings.span)
        measured = errors(answer, x, np.array([query.output for query in probe(x.tolist())], dtype=float))
        scores = {"nmse": measured.nmse, "scale_free_error": measured.scale_free}
        return {
            name: value for name, value in scores.items() if value is not None and np.isfinite(value)
        }, measured.failure
    if settings.family != "strings":
        return {}, ""
    answered = [query for query in probe([sample_text(rng) for _ in range(_CHECKS)]) if not query.failure]
    if not answered:
        return {}, "the function gave no text to compare with"
    scored = exact_match(answer, [query.input for query in answered], [query.output for query in answered])
    return {"exact_match": scored["exact_match"]}, scored["failure"]
