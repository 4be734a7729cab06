"""All that an interpreter is given, which is queries under a budget, and what it gives back."""

import math
import zlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeVar

import numpy as np

from visaudit.agents.budget import Budget

Value = float | str
Span = tuple[float, float]
_Item = TypeVar("_Item")


class Failure(NamedTuple):
    """What a function did in place of answering."""

    reason: str


BlackBox = Callable[[Sequence[Any]], Sequence[Value | Failure]]


class Observation(NamedTuple):
    input: Any
    output: Any  # None after a failure.
    failure: str = ""


@dataclass(frozen=True)
class Answer:
    """`code` is text in the family's answer language. `interval` is where it says a function is corrupted."""

    description: str
    code: str = ""
    interval: Span | None = None
    failure: str = ""


class RefusedError(ValueError):
    """Code that is not in the answer language. It scores as a failure, with this message as the reason."""


class Probe:
    def __init__(self, function: BlackBox, queries: int) -> None:
        self._function, self._budget = function, Budget("queries", queries)
        self.seen: list[Observation] = []

    @property
    def left(self) -> int:
        return self._budget.left

    def __call__(self, inputs: Sequence[Any]) -> list[Observation]:
        """A batch that would exceed the budget is refused whole."""
        self._budget.take(len(inputs))
        outcomes = self._function(inputs) if inputs else ()
        observed = [_observation(given, outcome) for given, outcome in zip(inputs, outcomes, strict=True)]
        self.seen += observed
        return observed

    def up_to_budget(self, inputs: Sequence[Any]) -> list[Observation]:
        return self(inputs[: self.left])


def _observation(given: Any, outcome: Value | Failure) -> Observation:
    if isinstance(outcome, Failure):
        return Observation(given, None, outcome.reason)
    if isinstance(outcome, str) or math.isfinite(outcome):
        return Observation(given, outcome)
    return Observation(given, None, f"returned {outcome}")


def stream(seed: int, *names: str) -> np.random.Generator:
    """Random numbers for one purpose and one function, whichever others run and in whatever order."""
    return np.random.default_rng([seed, *(zlib.crc32(name.encode()) for name in names)])


def pick(rng: np.random.Generator, items: Sequence[_Item]) -> _Item:
    return items[int(rng.integers(len(items)))]
