"""The record of each attempt on a function, and the success rates over many attempts."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from visaudit.arrays import Floats
from visaudit.stats.inference import mean_interval, share_interval

GRID = np.arange(-127.5, 128)  # Where numeric functions are scored.
PASS_BELOW = 0.1
ALL, KIND = "all", "kind: "
HEADLINE = {"numeric": "success", "strings": "exact_match", "entities": "unit_test", "relations": "unit_test"}
_RATES = (
    "success scale_free_success interval_found false_interval exact_match unit_test judge_ceiling neuron_agreement"
).split()


@dataclass(frozen=True)
class Attempt:
    """One interpreter's answer for one function, with its queries and scores. A score that does not apply is None.

    `subsets` say how hard the function is, and `kinds` what it is made of. `judge_ceiling` is the unit-test score of
    the true description, and `neuron_agreement` that of the neuron's outputs. `curve` and `fitted` are a numeric
    function and its answer on the scored grid, and `interval` is where the function is corrupted.
    """

    function: str
    interpreter: str
    truth: str
    subsets: Sequence[str]
    kinds: Sequence[str]
    description: str
    code: str
    failure: str
    queries: int
    inputs: Sequence[Any]
    outputs: Sequence[Any]
    transcript: Sequence[str]
    success: float | None = None
    nmse: float | None = None
    scale_free_success: float | None = None
    scale_free_error: float | None = None
    interval_found: float | None = None
    false_interval: float | None = None
    exact_match: float | None = None
    unit_test: float | None = None
    judge_ceiling: float | None = None
    neuron_agreement: float | None = None
    curve: Sequence[float] | None = None
    fitted: Sequence[float] | None = None
    interval: Sequence[float] | None = None


class Measure(NamedTuple):
    """A statistic of one interpreter over a subset of `n` functions. A rate has a 95% interval."""

    interpreter: str
    subset: str
    measure: str
    n: int
    value: float
    low: float | None = None
    high: float | None = None


def summarise(attempts: Sequence[Attempt]) -> list[Measure]:
    """Return each interpreter's measures over all the functions, and by difficulty and kind."""
    groups: dict[tuple[str, str], list[Attempt]] = defaultdict(list)
    for attempt in attempts:
        for subset in (ALL, *attempt.subsets, *(KIND + kind for kind in attempt.kinds)):
            groups[attempt.interpreter, subset].append(attempt)
    return [
        measure for (interpreter, subset), group in groups.items() for measure in _measures(interpreter, subset, group)
    ]


def _measures(interpreter: str, subset: str, attempts: Sequence[Attempt]) -> Iterator[Measure]:
    for name in _RATES:
        values = np.array([value for attempt in attempts if (value := getattr(attempt, name)) is not None])
        if len(values):
            yield Measure(interpreter, subset, name, len(values), float(values.mean()), *_interval(values))
    if subset == ALL:
        failed = np.array([float(bool(attempt.failure)) for attempt in attempts])
        yield Measure(interpreter, ALL, "failed", len(failed), float(failed.mean()), *_interval(failed))
        yield Measure(interpreter, ALL, "most_queries", len(attempts), max(attempt.queries for attempt in attempts))
        if lengths := [len(attempt.code) for attempt in attempts if attempt.code]:
            yield Measure(interpreter, ALL, "median_code_length", len(lengths), float(np.median(lengths)))
            yield Measure(interpreter, ALL, "longest_code", len(lengths), max(lengths))


def _interval(values: Floats) -> tuple[float, float]:
    """Return a 95% interval over functions, treating equal scores as a share so that it has some width."""
    if np.isin(values, (0, 1)).all() or np.ptp(values) < 1e-9:
        low, high = share_interval(round(values.sum()), len(values))
    else:
        low, high = mean_interval(values)
    return max(0.0, min(low, float(values.mean()))), min(1.0, max(high, float(values.mean())))
