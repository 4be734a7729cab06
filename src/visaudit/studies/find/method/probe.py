"""What passes between a function and its interpreter: queries under a budget, and then an answer."""

import ast
import math
import warnings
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
    """What a function did in place of returning a value, such as raising or hanging."""

    reason: str


BlackBox = Callable[[Sequence[Any]], Sequence[Value | Failure]]


class Observation(NamedTuple):
    """One query's input, with its output or the reason that it has none."""

    input: Any
    output: Any  # None after a failure.
    failure: str = ""


@dataclass(frozen=True)
class Answer:
    """An interpreter's description of a function, or the `failure` that left it without one.

    `code` is text in the family's answer language. `interval` is where the function is said to be corrupted.
    """

    description: str
    code: str = ""
    interval: Span | None = None
    failure: str = ""


class InvalidCodeError(ValueError):
    """The code is not in the answer language. It scores as a failure, with this message as the reason."""


class Probe:
    """An interpreter's only access to a function. It keeps the budget of queries, and records each one."""

    def __init__(self, function: BlackBox, queries: int) -> None:
        self._function, self._budget = function, Budget("queries", queries)
        self.observations: list[Observation] = []

    @property
    def left(self) -> int:
        """The number of queries that remain."""
        return self._budget.left

    def __call__(self, inputs: Sequence[Any]) -> list[Observation]:
        """Query the function on each input. A batch that would exceed the budget is refused whole."""
        self._budget.take(len(inputs))
        outcomes = self._function(inputs) if inputs else ()
        observed = [_observation(given, outcome) for given, outcome in zip(inputs, outcomes, strict=True)]
        self.observations += observed
        return observed

    def up_to_budget(self, inputs: Sequence[Any]) -> list[Observation]:
        """Query the function on as many of the inputs as the budget allows."""
        return self(inputs[: self.left])


def _observation(given: Any, outcome: Value | Failure) -> Observation:
    if isinstance(outcome, Failure):
        return Observation(given, None, outcome.reason)
    if isinstance(outcome, str) or math.isfinite(outcome):
        return Observation(given, outcome)
    return Observation(given, None, f"returned {outcome}")


def random_stream(seed: int, *names: str) -> np.random.Generator:
    """Return a generator for one purpose and one function, which no other draws affect."""
    return np.random.default_rng([seed, *(zlib.crc32(name.encode()) for name in names)])


def pick(rng: np.random.Generator, items: Sequence[_Item]) -> _Item:
    """Return one of the items at random."""
    return items[int(rng.integers(len(items)))]


MAX_CHARACTERS, MAX_NODES = 800, 400


def expression_tree(code: str) -> ast.expr:
    """Parse an answer's code as one expression of limited size. The tree is only inspected, and never run."""
    if not code.strip():
        raise InvalidCodeError("there is no code")
    if len(code) > MAX_CHARACTERS:
        raise InvalidCodeError(f"the code has over {MAX_CHARACTERS} characters")
    try:
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(code.strip(), mode="eval").body
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        raise InvalidCodeError("the code is not a single expression") from None
    if sum(isinstance(node, ast.expr) for node in ast.walk(tree)) > MAX_NODES:
        raise InvalidCodeError(f"the code has over {MAX_NODES} parts")
    return tree
