"""The interpreters that need no language model, for every family."""

import numpy as np

from visaudit.studies.find.method.neurons.interpreter import interpret_entity, interpret_relation
from visaudit.studies.find.method.numeric.interpreter import guess_constant, interpret_numeric
from visaudit.studies.find.method.probe import Answer, Probe, Span
from visaudit.studies.find.method.results import SPAN
from visaudit.studies.find.method.strings.interpreter import interpret_string
from visaudit.studies.find.settings import Family

_BLIND_GUESSES = {
    "strings": Answer("It returns its input.", "s"),
    "entities": Answer("It responds to some words."),
    "relations": Answer("It maps some words to others."),
}


def search(family: Family, probe: Probe, rng: np.random.Generator, span: Span = SPAN) -> Answer:
    if family == "numeric":
        return interpret_numeric(probe, rng, span)
    if family == "strings":
        return interpret_string(probe, rng)
    return interpret_entity(probe) if family == "entities" else interpret_relation(probe)


def control(family: Family, probe: Probe) -> Answer:
    """What a score gives away to an answer that has understood nothing."""
    return guess_constant(probe) if family == "numeric" else _BLIND_GUESSES[family]
