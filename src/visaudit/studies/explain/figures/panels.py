"""What goes in one panel of a metric's figure: one behaviour, eraser and kind, with the algorithms side by side."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.ticker import EngFormatter, LogLocator, NullLocator

from visaudit.plotting.style import BLUE, CONTROL, GREEN, INK, ORANGE, SKY, VERMILION
from visaudit.studies.explain.figures.saved import where

Panel = Callable[[Axes, pd.DataFrame, Sequence[str]], None]

ALGORITHM_LOOKS = {"xpenum": ("Enum", BLUE, "o"), "xpsatenum": ("Sat", ORANGE, "s"), "naive": ("Naive", GREEN, "^")}
VALIDITY_LOOKS = {
    "valid": ("All concepts valid", SKY),
    "mixed": ("Some valid", CONTROL),
    "invalid": ("None valid", VERMILION),
}
_SIZES = ("1", "2", "3+")


def _each(
    rows: pd.DataFrame, algorithms: Sequence[str], directions: str = "words"
) -> Iterator[tuple[int, str, pd.DataFrame]]:
    for place, algorithm in enumerate(algorithms):
        if not (own := where(rows, algorithm=algorithm, directions=directions)).empty:
            yield place, algorithm, own


def _name_algorithms(axes: Axes, algorithms: Sequence[str]) -> None:
    axes.set_xticks(range(len(algorithms)), [ALGORITHM_LOOKS[algorithm][0] for algorithm in algorithms])
    axes.set_xlim(-0.6, len(algorithms) - 0.4)


def _plain_numbers(axis: Axis) -> None:
    """A log axis would use mathematical type, which the shared style turns off."""
    axis.set_major_formatter("{x:,g}")
    axis.set_minor_locator(NullLocator())


def counts(axes: Axes, rows: pd.DataFrame, algorithms: Sequence[str]) -> None:
    for place, algorithm, own in _each(rows, algorithms):
        mean, sd = own["mean"].item(), own["sd"].item()
        axes.bar(place, mean, yerr=[[min(sd, mean)], [sd]], color=ALGORITHM_LOOKS[algorithm][1], ecolor=INK)
    axes.set_yscale("symlog", linthresh=1)
    _plain_numbers(axes.yaxis)
    _name_algorithms(axes, algorithms)


def seconds(axes: Axes, rows: pd.DataFrame, algorithms: Sequence[str]) -> None:
    for place, algorithm, own in _each(rows, algorithms):
        partial = own["partial"].item()
        bars = axes.bar(
            place, own["seconds"].item(), color=ALGORITHM_LOOKS[algorithm][1], hatch="//" if partial else ""
        )
        axes.bar_label(bars, [f"{own['seconds'].item():.2g}" + "*" * partial], fontsize=8)
    axes.set_yscale("log")
    _plain_numbers(axes.yaxis)
    axes.margins(y=0.15)
    _name_algorithms(axes, algorithms)


def curves(x: str, y: str, *, control: bool, log_x: bool = False) -> Panel:
    def panel(axes: Axes, rows: pd.DataFrame, algorithms: Sequence[str]) -> None:
        for place, algorithm, own in _each(rows, algorithms):
            _, colour, marker = ALGORITHM_LOOKS[algorithm]
            # Later curves are thinner, so that all show where they coincide.
            axes.plot(
                own[x],
                own[y],
                color=colour,
                marker=marker,
                markersize=3,
                linewidth=3 - place,
                markevery=1 if not log_x else [0],
            )
        for _, algorithm, own in _each(rows, algorithms if control else [], "random"):
            axes.plot(own[x], own[y], color=ALGORITHM_LOOKS[algorithm][1], linestyle="--", linewidth=1)
        if log_x:
            axes.set_xscale("log")
            axes.xaxis.set_major_locator(LogLocator(base=100))
            _plain_numbers(axes.xaxis)
            axes.xaxis.set_major_formatter(EngFormatter(sep=""))
        else:
            axes.locator_params(axis="x", integer=True, nbins=5)

    return panel


def violins(axes: Axes, rows: pd.DataFrame, algorithms: Sequence[str]) -> None:
    """Words on the left of each spine and random directions on the right, each with a tick at its best coverage."""
    width = 0.9 / len(algorithms)
    for directions, side in (("words", -1), ("random", 1)):
        for place, algorithm, own in _each(rows, algorithms, directions):
            colour = ALGORITHM_LOOKS[algorithm][1] if directions == "words" else CONTROL
            for size, group in own.groupby("size"):
                spine = _SIZES.index(str(size)) - 0.45 + width * (place + 0.5)
                coverage, best = group["coverage"].to_numpy(), group["coverage"].max()
                heights = np.linspace(max(0, coverage.min() - 0.03), min(1, best + 0.03), 60)
                density = np.exp(-0.5 * ((heights[:, None] - coverage) / 0.03) ** 2) @ group["explanations"].to_numpy()
                edge = spine + side * width * (0.06 + 0.42 * density / density.max())
                axes.fill_betweenx(heights, spine, edge, color=colour, linewidth=0)
                axes.hlines(best, spine, spine + side * width * 0.48, color=colour, linewidth=1.5)
    axes.set_xticks(range(len(_SIZES)), _SIZES)
    axes.set_xlim(-0.55, len(_SIZES) - 0.45)


def validity(axes: Axes, rows: pd.DataFrame, algorithms: Sequence[str]) -> None:
    for place, _, own in _each(rows, algorithms):
        bottom = 0.0
        for column, (_, colour) in VALIDITY_LOOKS.items():
            axes.bar(place, own[column].item(), bottom=bottom, color=colour)
            bottom += own[column].item()
    _name_algorithms(axes, algorithms)
