"""The erasers. Each turns an image's embedding into the two questions that the engine asks.

An eraser is a module of this package, with a row in `settings.ERASERS` and an entry in `_CLASSES`.
"""

from collections.abc import Callable
from dataclasses import replace

from visaudit.errors import InputError
from visaudit.studies.explain.method.erasers.base import DependentConceptError, Eraser
from visaudit.studies.explain.method.erasers.leace import Leace
from visaudit.studies.explain.method.erasers.ortho import Ortho
from visaudit.studies.explain.method.erasers.splice import Splice
from visaudit.studies.explain.method.problem import Problem
from visaudit.studies.explain.settings import ERASERS, EraserName

_CLASSES: dict[EraserName, Callable[[Problem], Eraser]] = {"ortho": Ortho, "splice": Splice, "leace": Leace}


def make_eraser(name: EraserName, problem: Problem) -> Eraser:
    """Return the named eraser, for the problem's distinct concepts."""
    concepts, eraser = problem.distinct_concepts, ERASERS[name]
    try:
        return _CLASSES[name](replace(problem, concepts=problem.concepts[concepts]))
    except DependentConceptError as error:
        first = concepts[error.position]
        within = " within the embeddings that it is fitted on" if eraser.fitted else ""
        others = " or ".join(other.title for other in ERASERS.values() if not other.needs_independence)
        raise InputError(
            f"{eraser.title} needs linearly independent concepts, but concept {first} is zero or a combination "
            f"of those before it{within}. Remove it, keep only the first {first} concepts, or use {others}"
        ) from None
