"""The panels of the metrics' figures. Each shows one behaviour, eraser and kind, with the algorithms side by side."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.ticker import EngFormatter, LogLocator, NullLocator

from visaudit.plotting.style import BLUE, CONTROL, GREEN, INK, ORANGE, SKY, VERMILION
from visaudit.studies.explain.tables import where

Panel = Callable[[Axes, pd.DataFrame, Sequence[str]], None]

ALGORITHM_LOOKS = {"xpenum": ("Enum", BLUE, "o"), "xpsatenum": ("Sat", ORANGE, "s"), "naive": ("Naive", GREEN, "^")}
VALIDITY_LOOKS = {
    "valid": ("All concepts valid", SKY),
    "mixed": ("Some valid", CONTROL),
    "invalid": ("None valid", VERMILION),
}
_SIZES = ("1", "2", "3+")


def _by_algorithm(
    rows: pd.DataFrame, algorithms: Sequence[str], directions: str = "words"
) -> Iterator[tuple[int, str, pd.DataFrame]]:
    for place, algorithm in enumerate(algorithms):
        if not (series := where(rows, algorithm=algorithm, directions=directions)).empty:
            yield place, algorithm, series


def _name_algorithms(axes: Axes, algorithms: Sequence[str]) -> None:
    axes.set_xticks(range(len(algorithms)), [ALGORITHM_LOOKS[algorithm][0] for algorithm in algorithms])
    axes.set_xlim(-0.6, len(algorithms) - 0.4)


def _plain_numbers(axis: Axis) -> None:
    """Label an axis with plain numbers. A log axis would use mathematical type, which the shared style turns off."""
    axis.set_major_formatter("{x:,g}")
    axis.set_minor_locator(NullLocator())


def counts(axes: Axes, rows: pd.DataFrame, algorithms: Sequence[str]) -> None:
    """Draw the mean number of explanations per image, with its standard deviation."""
    for place, algorithm, series in _by_algorithm(rows, algorithms):
        mean, sd = series["mean"].item(), series["sd"].item()
        axes.bar(place, mean, yerr=[[min(sd, mean)], [sd]], color=ALGORITHM_LOOKS[algorithm][1], ecolor=INK)
    axes.set_yscale("symlog", linthresh=1)
    _plain_numbers(axes.yaxis)
    _name_algorithms(axes, algorithms)


def seconds(axes: Axes, rows: pd.DataFrame, algorithms: Sequence[str]) -> None:
    """Draw the search time per image, hatched where the time limit cut the search short."""
    for place, algorithm, series in _by_algorithm(rows, algorithms):
        partial = series["partial"].item()
        bars = axes.bar(
            place, series["seconds"].item(), color=ALGORITHM_LOOKS[algorithm][1], hatch="//" if partial else ""
        )
        axes.bar_label(bars, [f"{series['seconds'].item():.2g}" + "*" * partial], fontsize=8)
    axes.set_yscale("log")
    _plain_numbers(axes.yaxis)
    axes.margins(y=0.15)
    _name_algorithms(axes, algorithms)


def curves(x: str, y: str, *, control: bool, log_x: bool = False) -> Panel:
    """Return a panel that draws column `y` against column `x`, with dashed lines for the control if it is asked for."""

    def panel(axes: Axes, rows: pd.DataFrame, algorithms: Sequence[str]) -> None:
        for place, algorithm, series in _by_algorithm(rows, algorithms):
            _, colour, marker = ALGORITHM_LOOKS[algorithm]
            # Later curves are thinner, so that all show where they coincide.
            axes.plot(
                series[x],
                series[y],
                color=colour,
                marker=marker,
                markersize=3,
                linewidth=3 - place,
                markevery=1 if not log_x else [0],
            )
        for _, algorithm, series in _by_algorithm(rows, algorithms if control else [], "random"):
            axes.plot(series[x], series[y], color=ALGORITHM_LOOKS[algorithm][1], linestyle="--", linewidth=1)
        if log_x:
            axes.set_xscale("log")
            axes.xaxis.set_major_locator(LogLocator(base=100))
            _plain_numbers(axes.xaxis)
            axes.xaxis.set_major_formatter(EngFormatter(sep=""))
        else:
            axes.locator_params(axis="x", integer=True, nbins=5)

    return panel


def violins(axes: Axes, rows: pd.DataFrame, algorithms: Sequence[str]) -> None:
    """Draw the coverage by size: words left of each spine, random directions right, and a tick at the best."""
    width = 0.9 / len(algorithms)
    for directions, side in (("words", -1), ("random", 1)):
        for place, algorithm, series in _by_algorithm(rows, algorithms, directions):
            colour = ALGORITHM_LOOKS[algorithm][1] if directions == "words" else CONTROL
            for size, group in series.groupby("size"):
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
    """Draw stacked bars of the explanations that are wholly, partly and not valid."""
    for place, _, series in _by_algorithm(rows, algorithms):
        bottom = 0.0
        for column, (_, colour) in VALIDITY_LOOKS.items():
            axes.bar(place, series[column].item(), bottom=bottom, color=colour)
            bottom += series[column].item()
    _name_algorithms(axes, algorithms)
