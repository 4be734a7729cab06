"""Horizontal bars with intervals."""

from collections.abc import Sequence

import pandas as pd
from matplotlib.axes import Axes

from visaudit.plotting.style import INK


def interval_bars(axes: Axes, rows: pd.DataFrame, colours: Sequence[str] | str, form: str) -> None:
    """`rows` has `of`, `value`, `low` and `high`, from top to bottom."""
    whiskers = [(rows["value"] - rows["low"]).clip(lower=0), (rows["high"] - rows["value"]).clip(lower=0)]
    axes.barh(range(len(rows)), rows["value"], xerr=whiskers, color=colours, ecolor=INK, height=0.65)
    for place, (value, high) in enumerate(zip(rows["value"], rows["high"], strict=True)):
        axes.annotate(form.format(value), (max(value, high, 0), place), (5, 0), textcoords="offset points", va="center")
    axes.set_yticks(range(len(rows)), rows["of"])
    axes.invert_yaxis()
    axes.margins(x=0.17)
    axes.grid(axis="x")
