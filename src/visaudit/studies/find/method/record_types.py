"""The types of FIND's records, which the readers return and the generators imitate."""

from typing import Any, Literal, NamedTuple


class NumericRecord(NamedTuple):
    """The official record of a numeric function. Only the fields of its `condition` are set.

    `atoms` are names of formulas with their parameters, and `operator` joins two of them.
    """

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
    """The definition of a synthetic neuron, with its example words and unit tests.

    An entity neuron has one or two `concepts`. A relation's two are what it takes and what it gives.
    """

    name: str
    concepts: tuple[str, ...]
    exception: str | None
    exemplars: tuple[str, ...]
    trials: tuple[Trial, ...]
