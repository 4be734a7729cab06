"""When, during training, the residual comes to predict the label better than the concepts do."""

from collections.abc import Sequence
from typing import Literal, NamedTuple


class Crossover(NamedTuple):
    kind: Literal["crosses", "never ahead", "ahead from the start"]
    epoch: int | None  # The first at which the residual is ahead.
    behind_again: int | None  # The next at which it is not.


def find_crossover(epochs: Sequence[int], concepts: Sequence[float], residual: Sequence[float]) -> Crossover:
    ahead = [left > kept for kept, left in zip(concepts, residual, strict=True)]
    if not any(ahead):
        return Crossover("never ahead", None, None)
    first = ahead.index(True)
    behind = [epoch for epoch, leads in zip(epochs[first:], ahead[first:], strict=True) if not leads]
    return Crossover("crosses" if first else "ahead from the start", epochs[first], behind[0] if behind else None)
