"""Lines with bands, against a count that doubles."""

from collections.abc import Collection

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter


def band(axes: Axes, rows: pd.DataFrame, x: str, y: str, colour: str, label: str | None, line: str = "-") -> None:
    axes.plot(rows[x], rows[y], color=colour, linestyle=line, marker=".", label=label)
    axes.fill_between(rows[x], rows[f"{y}_low"], rows[f"{y}_high"], color=colour, alpha=0.15, linewidth=0)


def doubling_axis(axes: Axes, ticks: Collection[int], label: str) -> None:
    """Logarithmic from 1, with room for 0. A last tick too near its neighbour replaces it."""
    places = sorted({int(own) for own in ticks})
    places = [own for own, after in zip(places, [*places[1:], 2 * places[-1]], strict=True) if after >= 1.5 * own]
    axes.set_xscale("symlog", base=2, linthresh=1, linscale=0.5)
    axes.set_xticks(places, map(str, places))
    axes.set_xlim(min(ticks) * 0.9 or -0.1, places[-1] * 1.1)
    axes.minorticks_off()
    axes.set_xlabel(label)


def fidelity_axis(axes: Axes) -> None:
    axes.set(ylim=(0, 1.02), ylabel="Agreement with the model's prediction")
    axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    axes.grid(axis="y")
