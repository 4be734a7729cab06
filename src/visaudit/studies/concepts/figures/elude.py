"""ELUDE's figures."""

import io
import textwrap
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter
from PIL import Image

from visaudit.plotting.style import BLUE, CONTROL, GREEN, INK, ORANGE, PHOTOS, SKY, VERMILION, interval_bars
from visaudit.studies.concepts.figures.common import FigureWriter, band, doubling_axis, estimate_table, fidelity_axis
from visaudit.studies.concepts.result import ConceptsResult
from visaudit.studies.concepts.verdict import near_words, readable

_COLOURS, _MOST_CLASSES = (BLUE, ORANGE, GREEN, VERMILION, SKY), 50


def draw_elude(result: ConceptsResult, out: FigureWriter) -> None:
    """Plot fidelity against the number of concepts, and against the rank of the residual."""
    path, ranks = result.tables["elude_path"], result.tables.get("elude_ranks")
    note = (
        "Left: the L1 path, with a ring at the fit chosen on validation images. Right: that fit is held, and a "
        "low-rank function of the features is added; dashed lines have random directions (the control). Coarser tasks "
        "add up the probabilities within groups of classes. Bands are 95% intervals over test images."
    )
    table = pd.concat([path.assign(step="concepts"), *([] if ranks is None else [ranks.assign(step="residual")])])
    with out.figure("elude", table, "What concepts explain, and how simple the rest is", note, (11, 4.9)) as drawing:
        panels = drawing.subplots(1, 1 + (ranks is not None), squeeze=False)[0]
        for place, (ways, rows) in enumerate(path.groupby("ways", sort=False)):
            colour, knee = _COLOURS[place % len(_COLOURS)], rows[rows["knee"]]
            band(
                panels[0],
                rows,
                "concepts",
                "fidelity",
                colour,
                f"{ways} classes: {knee['fidelity'].iloc[0]:.1%} explained",
            )
            panels[0].plot(knee["concepts"], knee["fidelity"], "o", color=colour, markersize=11, fillstyle="none")
            if ranks is not None:
                task_ranks = ranks[ranks["ways"] == ways]
                band(panels[1], task_ranks, "rank", "fidelity", colour, None)
                panels[1].plot(task_ranks["rank"], task_ranks["random"], "--", color=colour, linewidth=1)
        panels[0].set_xlabel("Concepts with a weight")
        panels[0].locator_params(axis="x", integer=True)
        panels[0].legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=2)
        if ranks is not None:
            doubling_axis(panels[1], ranks["rank"], "Rank of the residual")
        for axes in panels:
            fidelity_axis(axes)


def draw_by_class(result: ConceptsResult, out: FigureWriter) -> None:
    """Plot each class's fidelity at each rank of the residual."""
    table = result.tables["elude_by_class"]
    grid = table.pivot(index="class", columns="rank", values="fidelity")
    grid = grid.sort_values(list(grid.columns), kind="stable")
    shown = grid.iloc[np.unique(np.linspace(0, len(grid) - 1, _MOST_CLASSES).round().astype(int))]
    note = (
        f"Agreement on the test images predicted as each class; rank 0 is the concepts alone. {len(shown)} of "
        f"{len(grid)} classes, from the worst explained to the best."
    )
    with out.figure(
        "elude_by_class", table, "Which classes need the residual", note, (8, 2.2 + 0.16 * len(shown))
    ) as drawing:
        axes = drawing.subplots()
        image = axes.imshow(shown, cmap="cividis", vmin=0, vmax=1, aspect="auto")
        axes.set_xticks(range(shown.shape[1]), map(str, shown.columns))
        axes.set_yticks(range(len(shown)), map(readable, shown.index), fontsize=8)
        axes.set_xlabel("Rank of the residual")
        drawing.colorbar(image, label="Agreement", format=PercentFormatter(1), shrink=min(1, 20 / len(shown)))


def draw_transfer(result: ConceptsResult, out: FigureWriter) -> None:
    """Plot the finer heads' fidelity with residual directions from each source."""
    sources = {
        "own": "Learnt for each head",
        "joint": "Learnt for all heads together",
        "reused": "Reused from the coarse task",
        "random": "Random (control)",
        "concepts": "None: concepts alone",
    }
    table = estimate_table(result, {f"transfer_{name}": label for name, label in sources.items()})
    heads, rank = (result.measures[f"transfer_{name}"].value for name in ("heads", "rank"))
    note = (
        f"{heads:.0f} heads, each choosing within one group of classes, with a residual of "
        f"rank {rank:.0f}. Whiskers are 95% intervals over their test images."
    )
    with out.figure(
        "elude_transfer", table, "Do residual directions carry over to other heads?", note, (8, 3.6)
    ) as drawing:
        axes = drawing.subplots()
        interval_bars(axes, table, [BLUE, BLUE, BLUE, CONTROL, SKY], "{:.1%}")
        axes.set(xlabel="Agreement with the head's prediction", xlim=(0, 1.1))
        axes.xaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    out.table("elude_transfer_by_head", result.tables["elude_transfer"])


def write_directions(result: ConceptsResult, out: FigureWriter) -> None:
    """Write the table of residual directions, with their nearest words if there are any."""
    table = result.tables["elude_directions"]
    if "elude_words" in result.tables:
        table = table.assign(
            **{
                f"words_{end}": [near_words(result, number, end) for number in table["direction"]]
                for end in ("high", "low")
            }
        )
    out.table("elude_directions", table)


def draw_directions(result: ConceptsResult, out: FigureWriter) -> None:
    """Show the images at either end of each residual direction."""
    photos, directions = result.tables["elude_images"], result.tables["elude_directions"].to_dict("records")
    note = (
        "The test images that score highest and lowest along each direction, cropped as the model saw them. Where the "
        "features are a pooled map, the parts that contribute least are dimmed. Words are an image–text model's."
    )
    numbers, width = photos.drop(columns=["image", "heat", "view"]), int(photos.groupby("direction").size().max())
    title, size = "The residual's directions", (12, 1.3 + 1.75 * len(directions))
    with out.figure("elude_directions", numbers, title, note, size, folder=f"{PHOTOS}/") as drawing:
        for part, about in zip(drawing.subfigures(len(directions), squeeze=False)[:, 0], directions, strict=True):
            match = f"{'not ' * (about['sign'] < 0)}{readable(about['concept'])}{' (withheld)' * about['withheld']}"
            text = (
                f"{about['direction']}. Favours {readable(about['raises'])} over {readable(about['lowers'])}. "
                f"Best labelled match: {match}, AUC {about['auc']:.2f}."
            )
            part.suptitle(text, x=0.01, ha="left", fontsize=10)
            shown = photos[photos["direction"] == about["direction"]]
            for axes, photo, starts in zip(
                part.subplots(1, width), shown.to_dict("records"), ~shown["end"].duplicated(), strict=False
            ):
                _show(axes, photo)
                if starts:
                    words = (
                        f": {near_words(result, about['direction'], photo['end'])}"
                        if "elude_words" in result.tables
                        else ""
                    )
                    label = textwrap.shorten(
                        f"{photo['end'].capitalize()}est{words}", 80 if photo["end"] == "high" else 58, placeholder=" …"
                    )
                    axes.set_title(" ", fontsize=9)
                    axes.text(0, 1.04, label, transform=axes.transAxes, fontsize=9, color=INK, in_layout=False)


def _show(axes: Axes, photo: dict[Any, Any]) -> None:
    axes.imshow(Image.open(io.BytesIO(photo["image"]), formats=["JPEG"]), extent=(0, 1, 1, 0), aspect="auto")
    if photo["heat"] is not None:
        heat, (left, right, top, bottom) = np.stack(photo["heat"]), photo["view"]
        shade = np.zeros((*heat.shape, 4))
        shade[..., 3] = 0.7 * (heat.max() - heat) / (np.ptp(heat) or 1)
        axes.imshow(shade, extent=(left, right, bottom, top), interpolation="bilinear", aspect="auto")
        axes.set(xlim=(left, right), ylim=(bottom, top))
    axes.set_box_aspect(1)
    axes.set_axis_off()
