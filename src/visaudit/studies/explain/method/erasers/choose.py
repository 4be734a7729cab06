"""Builds an eraser by name."""

from collections.abc import Callable
from dataclasses import replace
from typing import Protocol

from visaudit.errors import InputError
from visaudit.studies.explain.method.engine.question import Oracle
from visaudit.studies.explain.method.erasers.independence import DependentConceptError
from visaudit.studies.explain.method.erasers.leace import Leace
from visaudit.studies.explain.method.erasers.ortho import Ortho
from visaudit.studies.explain.method.erasers.splice import Splice
from visaudit.studies.explain.method.problem import Problem
from visaudit.studies.explain.settings import ERASER_NAMES, EraserName


class Eraser(Protocol):
    def oracle(self, image: int) -> Oracle: ...


_ERASERS: dict[EraserName, Callable[[Problem], Eraser]] = {"ortho": Ortho, "splice": Splice, "leace": Leace}


def make_eraser(name: EraserName, problem: Problem) -> Eraser:
    """An eraser whose concepts are the problem's distinct ones."""
    concepts = problem.distinct_concepts
    try:
        return _ERASERS[name](replace(problem, concepts=problem.concepts[concepts]))
    except DependentConceptError as error:
        first = concepts[error.position]
        within = " within the embeddings that it is fitted on" if name == "leace" else ""
        raise InputError(
            f"{ERASER_NAMES[name]} needs linearly independent concepts, but concept {first} is zero or a combination "
            f"of those before it{within}. Remove it, keep only the first {first} concepts, or use SpLiCE"
        ) from None
