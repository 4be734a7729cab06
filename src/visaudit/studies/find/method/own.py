"""Interprets a function whose truth is unknown, and checks the answer on inputs that the interpreter never saw."""

from dataclasses import dataclass, field

import numpy as np

from visaudit.agents.messages import Chat
from visaudit.studies.find.method.agent import interpret_by_agent
from visaudit.studies.find.method.cases import exact_match
from visaudit.studies.find.method.interpreters import search
from visaudit.studies.find.method.numeric.scoring import errors
from visaudit.studies.find.method.probe import Answer, BlackBox, Observation, Probe, stream
from visaudit.studies.find.method.strings.functions import sample_text
from visaudit.studies.find.settings import OwnFunction

_CHECKS = 64


@dataclass(frozen=True)
class Interpretation:
    """`code` is text in the family's answer language. `interval` is where a numeric function is corrupted.

    `check` scores the answer on fresh inputs, noise included: `nmse` and `scale_free_error`, or `exact_match`.
    """

    description: str
    code: str
    interval: tuple[float, float] | None
    failure: str
    check: dict[str, float]
    observations: tuple[Observation, ...] = field(repr=False)


def interpret_box(box: BlackBox, settings: OwnFunction, seed: int, chat: Chat) -> Interpretation:
    probe = Probe(box, settings.queries)
    if settings.interpreter == "search":
        answer = search(settings.family, probe, stream(seed, "search"), settings.span)
    else:
        answer = interpret_by_agent(probe, chat, settings, "agent", (), lambda *_: None, settings.span)
    check, failure = ({}, answer.failure) if answer.failure else _checked(answer, Probe(box, _CHECKS), settings, seed)
    return Interpretation(answer.description, answer.code, answer.interval, failure, check, tuple(probe.seen))


def _checked(answer: Answer, probe: Probe, settings: OwnFunction, seed: int) -> tuple[dict[str, float], str]:
    rng = stream(seed, "check")
    if settings.family == "numeric":
        x = np.interp(np.arange(_CHECKS) + rng.random(_CHECKS), (0, _CHECKS), settings.span)
        own = errors(answer, x, np.array([seen.output for seen in probe(x.tolist())], dtype=float))
        scores = {"nmse": own.nmse, "scale_free_error": own.scale_free}
        return {name: value for name, value in scores.items() if value is not None and np.isfinite(value)}, own.failure
    if settings.family != "strings":
        return {}, ""
    answered = [seen for seen in probe([sample_text(rng) for _ in range(_CHECKS)]) if not seen.failure]
    if not answered:
        return {}, "the function gave no text to compare with"
    scored = exact_match(answer, [seen.input for seen in answered], [seen.output for seen in answered])
    return {"exact_match": scored["exact_match"]}, scored["failure"]
