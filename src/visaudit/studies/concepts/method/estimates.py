"""What every analysis returns, and the intervals that they share."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from visaudit.arrays import Bools, Floats
from visaudit.stats.inference import mean_interval, share_interval

HUMAN_LIMIT = 32  # Most of the participants in Overlooked Factors wanted no more concepts than this.

Row = dict[str, Any]


class Estimate(NamedTuple):
    """A value with its 95% interval. For a count or a verdict, both bounds equal the value."""

    value: float
    low: float
    high: float

    def columns(self, name: str) -> dict[str, float]:
        """Return the value and its bounds as a table's columns `NAME`, `NAME_low` and `NAME_high`."""
        return {name: self.value, f"{name}_low": self.low, f"{name}_high": self.high}


@dataclass(frozen=True)
class Analysis:
    """The tables and measures of an analysis, by name, with a sentence for anything that it left out."""

    tables: Mapping[str, Sequence[Row]]
    measures: Mapping[str, Estimate]
    left_out: tuple[str, ...] = ()

    def __or__(self, other: "Analysis") -> "Analysis":
        """Join two analyses. Tables of the same name are concatenated."""
        names = {**self.tables, **other.tables}
        tables = {name: [*self.tables.get(name, ()), *other.tables.get(name, ())] for name in names}
        return Analysis(tables, {**self.measures, **other.measures}, self.left_out + other.left_out)


def exact(value: float) -> Estimate:
    """Return a value that has no uncertainty, such as a count."""
    return Estimate(float(value), float(value), float(value))


def share(hits: Bools) -> Estimate:
    """Estimate the share of true values."""
    return Estimate(float(hits.mean()), *share_interval(int(hits.sum()), hits.size))


def mean(values: Floats, low: float = -np.inf, high: float = np.inf) -> Estimate:
    """Estimate a mean that must lie between `low` and `high`. A single value gets that whole range as its interval."""
    bounds = np.clip(mean_interval(values), low, high) if len(values) > 1 else (low, high)
    return Estimate(float(values.mean()), float(bounds[0]), float(bounds[1]))


def gain(after: Bools | Floats, before: Bools | Floats) -> Estimate:
    """Estimate the difference between two shares on the same rows."""
    return mean(after.astype(float) - before, -1, 1)


def bootstrap(value: float | np.floating[Any], draws: Floats) -> Estimate:
    """Give a value the percentile interval of its bootstrap `draws`, widened to hold the value itself."""
    low, high = np.nanquantile(draws, [0.025, 0.975])
    return Estimate(float(value), min(float(low), float(value)), max(float(high), float(value)))
