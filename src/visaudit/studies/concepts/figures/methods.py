"""Plots what TCAV and NetDissect say on each probe set."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.image import AxesImage

from visaudit.plotting.style import BLUE, CONTROL
from visaudit.studies.concepts.figures.common import FigureWriter
from visaudit.studies.concepts.result import ConceptsResult
from visaudit.studies.concepts.verdict import readable

_MOST_CLASSES, _MOST_CONCEPTS = 12, 16


def draw_tcav(result: ConceptsResult, out: FigureWriter) -> None:
    """Plot the TCAV scores of the most significant classes and concepts."""
    table, settings = result.tables["tcav"], result.settings
    note = (
        "The share of a class's images in which a step along the concept raises its probability, over "
        f"{settings.tcav_runs} runs. A dot marks a pair that differs from {settings.random_concepts} random "
        f"concepts, at {100 * settings.level:g}% for all pairs together. Shown: the classes and concepts with the "
        "smallest p-values."
    )
    sets = dict(list(table.groupby("probes", sort=False)))
    shown = {name: _most_significant(rows) for name, rows in sets.items()}
    height = 3.2 + 0.24 * max(rows["concept"].nunique() for rows in shown.values())
    numbers = pd.concat([*shown.values(), table[table["p_value"] <= settings.level]]).drop_duplicates()
    with out.figure("tcav", numbers, "TCAV scores", note, (11 if len(sets) > 1 else 9, height)) as drawing:
        for axes, (name, rows) in zip(drawing.subplots(1, len(sets), squeeze=False)[0], shown.items(), strict=True):
            image = _grid(axes, rows, settings.level)
            axes.set_title(f"On {name!s}")
        drawing.colorbar(image, ax=axes, label="Score", shrink=0.8).ax.set_ylim(0, 1)


def _most_significant(rows: pd.DataFrame) -> pd.DataFrame:
    order = rows.assign(lean=-(rows["score"] - 0.5).abs()).sort_values(["p_value", "lean"], kind="stable")
    order = order[order["class"].isin(order["class"].unique()[:_MOST_CLASSES])]
    return order[order["concept"].isin(order["concept"].unique()[:_MOST_CONCEPTS])].drop(columns="lean")


def _grid(axes: Axes, rows: pd.DataFrame, level: float) -> AxesImage:
    scores, p_values = (rows.pivot(index="concept", columns="class", values=column) for column in ("score", "p_value"))
    image = axes.imshow(scores, cmap="PuOr_r", vmin=-0.15, vmax=1.15, aspect="auto")
    axes.plot(*np.nonzero((p_values.to_numpy() <= level).T), "o", color="white", markeredgecolor="black", markersize=6)
    axes.set_xticks(
        range(scores.shape[1]), [readable(name, 24) for name in scores.columns], rotation=35, ha="right", fontsize=9
    )
    axes.set_yticks(range(len(scores)), map(readable, scores.index), fontsize=9)
    return image


def draw_netdissect(result: ConceptsResult, out: FigureWriter) -> None:
    """Plot how many units NetDissect names after each concept, beside the control."""
    table = result.tables["netdissect"]
    counts = pd.crosstab([table["probes"], table["concept"]], table["masks"]).reindex(
        columns=["own", "shuffled"], fill_value=0
    )
    note = (
        "A unit of the last feature map is named after the concept whose masks, or else boxes, best overlap its top "
        "0.5% of activations, if the IoU is above 0.04. In the control each image has another's masks."
    )
    names = table["probes"].unique()
    height = 2.4 + 0.3 * min(_MOST_CONCEPTS, max(len(counts.loc[name]) for name in names))
    with out.figure("netdissect", table, "Units named by NetDissect", note, (9, height)) as drawing:
        for axes, name in zip(drawing.subplots(1, len(names), squeeze=False)[0], names, strict=True):
            rows = counts.xs(name).sort_values("own", ascending=False, kind="stable")[:_MOST_CONCEPTS]  # type: ignore[call-overload]
            places = np.arange(len(rows))
            axes.barh(places - 0.2, rows["own"], 0.4, color=BLUE, label="Its own masks")
            axes.barh(places + 0.2, rows["shuffled"], 0.4, color=CONTROL, label="Shuffled (control)")
            axes.set_yticks(places, map(readable, rows.index))
            axes.set(xlabel="Units", ylim=(len(rows) - 0.4, -0.6))
            axes.locator_params(axis="x", integer=True)
            axes.set_title(f"On {name}")
            axes.grid(axis="x")
        axes.legend(loc="lower right")
