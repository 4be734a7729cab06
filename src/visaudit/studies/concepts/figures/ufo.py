"""UFO's figures."""

import numpy as np
import pandas as pd
from matplotlib.ticker import PercentFormatter

from visaudit.plotting.style import BLUE, CONTROL, GREEN, INK, ORANGE
from visaudit.studies.concepts.figures.common import FigureWriter, band, doubling_axis, fidelity_axis
from visaudit.studies.concepts.result import ConceptsResult

_ENCODINGS = {"labels": ("True labels", BLUE), "probabilities": ("Probabilities", GREEN), "logits": ("Logits", ORANGE)}
_FAITHFULNESS = {"somewhat": ("fitted to the logits", "-"), "least": ("fitted to the class", "--")}
_TRAITS = ("frequency", "area", "ap", "auc")


def draw_ufo(result: ConceptsResult, out: FigureWriter) -> None:
    """Plot each variant's error and fidelity against its budget of concepts."""
    table = result.tables["ufo"]
    whole = table[table["ways"] == table["ways"].max()]
    note = (
        "Fewer concepts, and true labels rather than a detector's probabilities or logits, are easier to understand. "
        "Logits are centred in each image. Crosses have as many random concepts (the control), fitted to the logits. "
        "Bands are 95% intervals over test images."
    )
    with out.figure("ufo", table, "Faithfulness against understandability", note, (11, 5.2)) as drawing:
        left, right = drawing.subplots(1, 2)
        for encoding, (name, colour) in _ENCODINGS.items():
            for faithfulness, (fitted, line) in _FAITHFULNESS.items():
                rows = whole[(whole["encoding"] == encoding) & (whole["faithfulness"] == faithfulness)]
                for axes, measure in ((left, "mse"), (right, "fidelity")):
                    band(axes, rows, "budget", measure, colour, f"{name}, {fitted}" if axes is left else None, line)
                    if faithfulness == "somewhat":
                        axes.plot(rows["budget"], rows[f"random_{measure}"], "x", color=colour, markersize=5)
        left.axhline(
            result.measures["ufo_logit_variance"].value, color=INK, linestyle=":", linewidth=1, label="No concepts"
        )
        left.set(ylabel="Mean squared error in the logits", ylim=(0, None))
        left.grid(axis="y")
        fidelity_axis(right)
        for axes in (left, right):
            doubling_axis(axes, whole["budget"], "Concepts allowed, K")
        legend = left.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=4, handlelength=3)
        legend.set_in_layout(False)
        left.set_title("\n")
    measures = ("mse", "fidelity", *(f"chosen_{trait}" for trait in _TRAITS))
    rows_by_setting = [
        {"faithfulness": faithfulness, "encoding": encoding}
        | {
            name: result.measures[key].value
            for name in measures
            if (key := f"ufo_{faithfulness}_{encoding}_{name}") in result.measures
        }
        for faithfulness in _FAITHFULNESS
        for encoding in _ENCODINGS
    ]
    out.table("ufo_settings", pd.DataFrame(rows_by_setting))


def draw_overlap(result: ConceptsResult, out: FigureWriter) -> None:
    """Plot how many of a class's top concepts the variants share."""
    table = result.tables["ufo_overlap"]
    whole = table[table["ways"] == table["ways"].max()]
    top, names = int(whole["shared"].max()), [f"{one}_{other}" for one in _FAITHFULNESS for other in _ENCODINGS]
    pairs = (
        whole.assign(total=whole["shared"] * whole["classes"]).groupby(["first", "second"])[["total", "classes"]].sum()
    )
    grid = (pairs["total"] / pairs["classes"]).unstack().reindex(index=names, columns=names).T
    note = (
        f"A class's top {top} concepts, by weight times spread, of {result.measures['ufo_budget'].value:.0f} chosen. "
        "'Somewhat' is fitted to the logits and 'least' to the class. The control, and the diagonal, is one setting on "
        "two resamples of the training images."
    )
    with out.figure("ufo_overlap", table, "Do the settings name the same concepts?", note, (11, 4.8)) as drawing:
        left, right = drawing.subplots(1, 2)
        same = whole["first"] == whole["second"]
        for rows, shift, colour, label in (
            (whole[~same], -0.2, BLUE, "Two settings"),
            (whole[same], 0.2, CONTROL, "One setting, resampled (control)"),
        ):
            counts = rows.groupby("shared")["classes"].sum()
            left.bar(counts.index + shift, counts / counts.sum(), 0.4, color=colour, label=label)
        left.set(xlabel=f"Concepts in common, of {top}", ylabel="Share of the classes", xticks=range(top + 1))
        left.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
        left.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=2)
        right.imshow(grid, cmap="Blues", vmin=0, vmax=top, aspect="auto")
        for (row, column), value in np.ndenumerate(grid.to_numpy()):
            if np.isfinite(value):
                right.text(
                    column, row, f"{value:.1f}", ha="center", va="center", color="white" if value > 0.6 * top else INK
                )
        labels = [name.replace("_", ", ") for name in names]
        right.set_xticks(range(len(names)), labels, rotation=30, ha="right", fontsize=9)
        right.set_yticks(range(len(names)), labels, fontsize=9)
        right.set_title("Mean number in common")
