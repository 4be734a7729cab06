"""Reads our values from the tables beside a study's figures, and the set-up from the record of its run."""

import math
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from visaudit.errors import InputError, first_line
from visaudit.stats.inference import mean_interval, share_interval
from visaudit.store.formats import PROVENANCE

Z = 1.96


class NotRunError(Exception):
    """The profile made no such table, or no such row."""


class Estimate(NamedTuple):
    value: float
    interval: tuple[float, float] | None = None

    def minus(self, other: "Estimate") -> "Estimate":
        """As if the two were independent. Ours mostly share their images, which makes this too wide, not too narrow."""
        if not (self.interval and other.interval):
            return Estimate(self.value - other.value)
        margins = ((high - low) / 2 for low, high in (self.interval, other.interval))
        return around(self.value - other.value, math.hypot(*margins))


def around(value: float, margin: float) -> Estimate:
    return Estimate(value, (value - margin, value + margin) if math.isfinite(margin) else None)


def mean_of(values: "pd.Series[Any]") -> Estimate:
    numbers = values.dropna().to_numpy(np.float64)
    if not len(numbers):
        raise NotRunError
    return Estimate(float(numbers.mean()), mean_interval(numbers) if len(numbers) > 1 else None)


def share_of(hits: float, trials: float) -> Estimate:
    if not trials:
        raise NotRunError
    return Estimate(hits / trials, share_interval(int(hits), int(trials)))


@dataclass
class Evidence:
    """`read` gathers the tables that a claim has used."""

    folder: Path
    read: dict[str, None] = field(default_factory=dict)

    def rows(self, table: str, /, **wanted: object) -> pd.DataFrame:
        if not (path := self.folder / f"{table}.csv").exists():
            raise NotRunError
        try:
            rows = pd.read_csv(path)
        except ValueError as error:
            raise InputError(f"{path} is damaged ({first_line(error)}). Draw it again with 'make redraw'") from error
        self.read[path.name] = None
        for column, value in wanted.items():
            rows = rows[rows[column] == value]
        if rows.empty:
            raise NotRunError
        return rows

    def row(self, table: str, /, **wanted: object) -> "pd.Series[Any]":
        return self.rows(table, **wanted).iloc[0]

    def value(self, table: str, /, **wanted: object) -> Estimate:
        """From a table with the columns `value`, `low` and `high`."""
        row = self.row(table, **wanted)
        return Estimate(row["value"], None if pd.isna(row["low"]) else (row["low"], row["high"]))

    def record(self, stage: str) -> dict[str, Any] | None:
        """What made a stage's result, if that was stored."""
        path = self.folder / "provenance.json"
        return PROVENANCE.read_json(path)["stages"].get(stage) if path.exists() else None
