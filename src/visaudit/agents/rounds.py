"""The outer loop of an agent that checks its own work."""

from collections.abc import Callable, Sequence
from typing import Protocol, TypeVar


class Attempt(Protocol):
    @property
    def convincing(self) -> bool:
        """Whether its self-evaluation met the stop rule."""


_Round = TypeVar("_Round", bound=Attempt)


def run_rounds(attempt: Callable[[Sequence[_Round]], _Round | None], budget: int) -> tuple[_Round, ...]:
    """Try again, with every earlier round in view, until one convinces, the ideas run out or the budget does."""
    rounds: list[_Round] = []
    while len(rounds) < budget and (latest := attempt(tuple(rounds))) is not None:
        rounds.append(latest)
        if latest.convincing:
            break
    return tuple(rounds)
