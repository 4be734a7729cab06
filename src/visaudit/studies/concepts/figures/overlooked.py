"""Plots the three Overlooked Factors: the probe set, how hard concepts are to learn, and how many are needed."""

import numpy as np
import pandas as pd
from matplotlib.ticker import PercentFormatter

from visaudit.plotting.style import BLUE, CONTROL, INK, ORANGE, SKY, VERMILION, interval_bars
from visaudit.studies.concepts.figures.common import FigureWriter, band, doubling_axis, estimate_table, fidelity_axis
from visaudit.studies.concepts.method.estimates import HUMAN_LIMIT
from visaudit.studies.concepts.result import ConceptsResult
from visaudit.studies.concepts.verdict import METHODS, readable

_MOST_CONCEPTS = 24
_UNITS = {
    "baseline": "Share not in common, by class",
    "ibd": "Share not in common, by class",
    "netdissect": "Share of named units that differ",
    "vectors": "1 − cosine, by concept",
    "tcav": "Mean difference, by concept",
}


def draw_dependence(result: ConceptsResult, out: FigureWriter) -> None:
    """Plot how far each method disagrees between two probe sets, beside two halves of one set."""
    first, second = (readable(name, 22) for name in result.probe_names)
    bars = {
        "whole_sets": ("The whole sets", SKY),
        "between_halves": ("A half of each set", BLUE),
        "within_first": (f"Two halves of {first}", CONTROL),
        "within_second": (f"Two halves of {second}", CONTROL),
    }
    panels = {
        method: rows
        for method in METHODS
        if len(rows := estimate_table(result, {f"dependence_{method}_{name}": name for name in bars}))
    }
    out.table("dependence_by_item", result.tables["dependence"])
    if not panels:
        return
    shared = result.measures["shared_concepts"].value
    note = (
        f"The whole sets use their own concepts, as published. Halves use the {shared:.0f} "
        "that both have, and the probe set matters if halves of different sets disagree more than those of either one "
        "(grey, the control). Whiskers are 95% intervals over classes, units or concepts."
    )
    table = pd.concat([rows.assign(method=method) for method, rows in panels.items()])
    columns, title = min(3, len(panels)) - (len(panels) == 4), "How far explanations disagree between probe sets"
    lines = -(-len(panels) // columns)
    with out.figure("dependence", table, title, note, (11, 1.3 + 2.2 * lines)) as drawing:
        grid = drawing.subplots(lines, columns, squeeze=False).ravel()
        for place, (axes, (method, rows)) in enumerate(zip(grid, panels.items(), strict=False)):
            every = rows.set_index("of").reindex(list(bars)).reset_index()
            interval_bars(
                axes, every.assign(of=[bar[0] for bar in bars.values()]), [bar[1] for bar in bars.values()], "{:.2f}"
            )
            key = f"dependence_{method}_depends"
            judged = (
                "too few to test"
                if key not in result.measures
                else "depends on the set"
                if result.measures[key].value
                else "no clear dependence"
            )
            axes.set(xlabel=_UNITS[method], xlim=(0, 1.25), xticks=[0, 0.5, 1], ylim=(len(bars) - 0.5, -0.5))
            axes.set_title(f"{METHODS[method]}\n{judged}")
            axes.tick_params(labelleft=place % columns == 0)
        for axes in grid[len(panels) :]:
            axes.remove()


def draw_vectors(result: ConceptsResult, out: FigureWriter) -> None:
    """Plot the cosine between each concept's vectors from two probe sets, and their test AUCs."""
    table, (first, second) = result.tables["concept_vectors"], (readable(name, 22) for name in result.probe_names)
    rows = table.assign(auc=table["first_auc"] + table["second_auc"]).nlargest(_MOST_CONCEPTS, "auc")
    note = (
        f"One detector for each concept and probe set, on the same features. Shown: the {len(rows)} best learnt of "
        f"{len(table)} shared concepts. A low cosine says little unless two halves of one set (grey) agree better."
    )
    title = "The same concept, learnt from two probe sets"
    with out.figure("concept_vectors", table, title, note, (11, 2.6 + 0.24 * len(rows))) as drawing:
        left, right = drawing.subplots(1, 2, sharey=True, width_ratios=(3, 2))
        for axes, column, label, colour, marker in (
            (left, "within_first", f"Two halves of {first}", CONTROL, "^"),
            (left, "within_second", f"Two halves of {second}", CONTROL, "v"),
            (left, "between_halves", "A half of each set", BLUE, "o"),
            (left, "whole_sets", "The whole sets", SKY, "s"),
            (right, "first_auc", first, ORANGE, "^"),
            (right, "second_auc", second, VERMILION, "v"),
        ):
            axes.plot(rows[column], range(len(rows)), marker, color=colour, label=label)
        left.set_yticks(range(len(rows)), map(readable, rows["concept"]))
        left.set(
            xlabel="Cosine between the two concept vectors",
            xlim=(min(0, left.get_xlim()[0]), 1),
            ylim=(len(rows) - 0.5, -0.5),
        )
        right.set(xlabel="Test AUC (0.5 is chance)", xlim=(min(0.5, right.get_xlim()[0]), 1.02))
        for axes in (left, right):
            axes.grid()
            axes.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=2)


def draw_learnability(result: ConceptsResult, out: FigureWriter) -> None:
    """Plot how well the concepts and the classes are learnt, and which classes are flagged."""
    table, classes = result.tables["learnability"], result.tables.get("learnability_by_class")
    truth = (
        "true labels" if result.measures["classes_are_labelled"].value else "model's predictions, for want of labels"
    )
    note = (
        f"Linear detectors on the model's features; the classes' are fitted to the {truth}. Normalised AP treats every "
        "one as being as common as an average class. A class is flagged if a 95% bootstrap interval puts it over a "
        "point above the median of its IBD concepts."
    )
    with out.figure(
        "learnability", table, "Are the concepts harder to learn than the classes?", note, (11, 4.8)
    ) as drawing:
        left, right = drawing.subplots(1, 2, width_ratios=(3, 2))
        for kind, label, colour in (("concept", "concepts", ORANGE), ("class", "classes", BLUE)):
            aps, median = table[table["kind"] == kind]["ap"].clip(0, 1), result.measures[f"{kind}_ap_median"].value
            label = f"{len(aps)} {label}, median {median:.1%}"
            left.hist(
                aps,
                np.linspace(0, 1, 26).tolist(),
                weights=np.full(len(aps), 1 / len(aps)),
                color=colour,
                alpha=0.7,
                label=label,
            )
        chance = result.measures["shuffled_ap_median"].value
        left.axvline(chance, color=INK, linestyle=":", label=f"Shuffled scores (control), {chance:.1%}")
        left.set(xlabel="Normalised AP on test images", ylabel="Share of the concepts or classes", xlim=(0, 1))
        right.plot([0, 1], [0, 1], color=INK, linewidth=0.8)
        right.set(
            xlabel="The class's AP", ylabel="Median AP of the concepts that explain it", xlim=(0, 1.02), ylim=(0, 1.02)
        )
        if classes is not None:
            for flagged, label, colour in ((True, "Flagged", VERMILION), (False, "Not flagged", CONTROL)):
                rows = classes[classes["flagged"] == flagged]
                right.plot(rows["ap"], rows["concepts_ap"], "o", color=colour, alpha=0.8, label=f"{label}: {len(rows)}")
            right.legend(loc="upper left")
            listed = classes.assign(concepts=classes["concepts"].map("; ".join)).drop(columns="concept_aps")
            out.table("learnability_by_class", listed.sort_values("gap", ascending=False, kind="stable"))
        left.legend(loc="upper center")
        for axis in (left.xaxis, left.yaxis, right.xaxis, right.yaxis):
            axis.set_major_formatter(PercentFormatter(1, decimals=0))


def draw_fidelity(result: ConceptsResult, out: FigureWriter) -> None:
    """Plot fidelity against the number of concepts, beside random concepts."""
    table = result.tables["fidelity"]
    note = (
        "A linear explanation from true concept labels, refitted at each size and scored on test images. Bands are 95% "
        f"intervals. The limit of {HUMAN_LIMIT} is published: most participants wanted no more."
    )
    with out.figure("fidelity", table, "Fidelity against the number of concepts", note, (8, 4.8)) as drawing:
        axes = drawing.subplots()
        band(axes, table, "concepts", "random", CONTROL, "Random concepts (control)", "--")
        band(axes, table, "concepts", "fidelity", BLUE, "The best concepts")
        axes.axhline(
            result.measures["fidelity_no_concepts"].value,
            color=INK,
            linestyle=":",
            linewidth=1,
            label="Always the commonest class",
        )
        axes.axvline(HUMAN_LIMIT, color=VERMILION, linewidth=1.2, label=f"What people can weigh: {HUMAN_LIMIT}")
        doubling_axis(axes, [*table["concepts"], HUMAN_LIMIT], "Concepts in the explanation")
        fidelity_axis(axes)
        axes.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=2)
