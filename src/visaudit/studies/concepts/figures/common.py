"""What the study's figures share: their names and notes, and lines with bands against a count that doubles."""

from collections.abc import Collection, Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from visaudit.plotting.style import figure
from visaudit.plotting.tables import write_csv
from visaudit.store.atomic import Files
from visaudit.studies.concepts.result import ConceptsResult

_OF_BOTH_SETS = ("tcav", "netdissect", "dependence", "concept_vectors")


@dataclass(frozen=True)
class FigureWriter:
    """Adds one result's figures and tables to `files`, under names that start with `prefix`."""

    result: ConceptsResult
    files: Files
    prefix: str = ""

    def figure(
        self, name: str, numbers: pd.DataFrame, title: str, note: str, size: tuple[float, float], folder: str = ""
    ) -> AbstractContextManager[Figure]:
        """Open a figure to draw on, whose note ends by naming the model and the data."""
        used = self.result.probes[: 2 if name in _OF_BOTH_SETS else 1]
        note = f"{note} Model: {self.result.model}. Data: {' and '.join(probe_set.source for probe_set in used)}."
        return figure(self.files, folder + self.prefix + name, numbers, title=title, note=note, size=size)

    def table(self, name: str, table: pd.DataFrame) -> None:
        """Add a table as CSV."""
        write_csv(self.files, self.prefix + name, table)


def estimate_table(result: ConceptsResult, labels: Mapping[str, str]) -> pd.DataFrame:
    """Return a row for each of the measures in `labels` that the result has, under its label."""
    rows = [(label, *result.measures[name]) for name, label in labels.items() if name in result.measures]
    return pd.DataFrame(rows, columns=["of", "value", "low", "high"])


def band(axes: Axes, rows: pd.DataFrame, x: str, y: str, colour: str, label: str | None, line: str = "-") -> None:
    """Plot column `y` against column `x`, with its interval as a band."""
    axes.plot(rows[x], rows[y], color=colour, linestyle=line, marker=".", label=label)
    axes.fill_between(rows[x], rows[f"{y}_low"], rows[f"{y}_high"], color=colour, alpha=0.15, linewidth=0)


def doubling_axis(axes: Axes, ticks: Collection[int], label: str) -> None:
    """Make the x axis logarithmic from 1, with room for 0. A last tick too near its neighbour replaces it."""
    places = sorted({int(tick) for tick in ticks})
    places = [place for place, after in zip(places, [*places[1:], 2 * places[-1]], strict=True) if after >= 1.5 * place]
    axes.set_xscale("symlog", base=2, linthresh=1, linscale=0.5)
    axes.set_xticks(places, map(str, places))
    axes.set_xlim(min(ticks) * 0.9 or -0.1, places[-1] * 1.1)
    axes.minorticks_off()
    axes.set_xlabel(label)


def fidelity_axis(axes: Axes) -> None:
    """Label the y axis as agreement with the model, from 0 to 100%."""
    axes.set(ylim=(0, 1.02), ylabel="Agreement with the model's prediction")
    axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    axes.grid(axis="y")
