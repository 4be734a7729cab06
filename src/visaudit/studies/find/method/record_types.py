"""What FIND's records say about a function."""

from typing import Any, Literal, NamedTuple


class NumericRecord(NamedTuple):
    """`atoms` are names with their parameters, and `operator` joins two. Only the active variant's fields are set."""

    name: str
    atoms: tuple[tuple[str, tuple[Any, ...]], ...]
    operator: str
    domain: tuple[float, float]
    condition: Literal["clean", "noisy", "corrupted", "approximated"]
    noise: str | None = None
    interval: tuple[float, float] | None = None
    level: float = 0.0


class Trial(NamedTuple):
    """A unit test: three input–output pairs, or three words, of which number `correct` (from 0) is the function's."""

    inputs: tuple[str, ...]
    outputs: tuple[str, ...]
    correct: int


class NeuronRecord(NamedTuple):
    """An entity neuron has one or two `concepts`. A relation's two are what it takes and what it gives."""

    name: str
    concepts: tuple[str, ...]
    exception: str | None
    exemplars: tuple[str, ...]
    trials: tuple[Trial, ...]
