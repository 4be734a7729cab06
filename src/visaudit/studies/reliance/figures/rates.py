"""Computes shares of runs with their intervals, and draws them as bars."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter

from visaudit.plotting.style import BLUE, CONTROL, GREEN, INK, ORANGE, SKY
from visaudit.stats.inference import share_interval

_COLOURS = (BLUE, ORANGE, GREEN, SKY)


def rates(runs: pd.DataFrame, by: Sequence[str], hit: str) -> pd.DataFrame:
    """Return, for each group, the share of runs in which the column `hit` is true, with its 95% interval."""
    rows = []
    for keys, group in runs.groupby(list(by), sort=False, dropna=False):
        hits = int(group[hit].sum())
        rows.append((*keys, hits, len(group), hits / len(group), *share_interval(hits, len(group))))
    return pd.DataFrame(rows, columns=[*by, "hits", "runs", "share", "low", "high"])


def discount_colours(table: pd.DataFrame) -> dict[float, str]:
    """Return a colour for each discount α in a table, strongest first."""
    discounts = sorted(table["discount"].dropna().unique(), reverse=True)
    return {discount: _COLOURS[index % len(_COLOURS)] for index, discount in enumerate(discounts)}


def rate_bars(axes: Axes, table: pd.DataFrame, group: str, whiskers: bool = True) -> None:
    """Draw a bar for each group and discount, labelled with its count. A group with no discount is a control."""
    groups, colours = list(table[group].unique()), discount_colours(table)
    width = 0.8 / max(1, len(colours))
    series = [(table[table["discount"] == alpha], colour, f"α = {alpha:g}") for alpha, colour in colours.items()]
    offsets = [width * (index + 0.5) - 0.4 for index in range(len(series))]
    for (rows, colour, label), offset in zip(
        [*series, (table[table["discount"].isna()], CONTROL, None)], [*offsets, 0.0], strict=True
    ):
        places = np.array([groups.index(name) for name in rows[group]]) + offset
        errors = [(rows["share"] - rows["low"]).clip(lower=0), (rows["high"] - rows["share"]).clip(lower=0)]
        if len(rows):
            bars = axes.bar(
                places, rows["share"], width, yerr=errors if whiskers else None, color=colour, ecolor=INK, label=label
            )
            counts = [
                f"{hits}/{runs}" if whiskers else str(hits)
                for hits, runs in zip(rows["hits"], rows["runs"], strict=True)
            ]
            axes.bar_label(bars, counts, padding=2, fontsize=8)
    axes.set_xticks(range(len(groups)), groups, fontsize=9)
    share_axis(axes)


def share_axis(axes: Axes) -> None:
    """Make the vertical axis run from 0% to 100%."""
    axes.set_ylim(0, 1.1)
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.grid(axis="y")


def legend_above(axes: Axes) -> None:
    """Put the legend in one row above the axes, if anything is labelled."""
    if labels := axes.get_legend_handles_labels()[1]:
        axes.legend(ncols=len(labels), loc="lower right", bbox_to_anchor=(1, 0.99), borderaxespad=0)
