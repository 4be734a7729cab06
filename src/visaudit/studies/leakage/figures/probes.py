"""Figures of the concept probes: by depth, by kind of concept and by prevalence, and their geometry."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.ticker import FuncFormatter
from matplotlib.typing import LineStyleType

from visaudit.plotting.style import BLUE, CONTROL, GREEN, INK, ORANGE, SKY, VERMILION, figure
from visaudit.plotting.tables import write_csv
from visaudit.store.atomic import Files
from visaudit.studies.leakage.result import Table

_BACKBONES = {
    "bottleneck": ("Trained on concepts (bottleneck)", BLUE, "o"),
    "standard": ("Trained on the label (standard)", ORANGE, "s"),
    "pretrained": ("Pretrained only (ImageNet)", GREEN, "D"),
    "untrained": ("Random weights (control)", CONTROL, "^"),
    "shuffled": ("Features of other images (control)", INK, "x"),
}
_RARE_BELOW, _COMMON_FROM = 0.05, 0.3
_KIND_STYLES = ((BLUE, "o"), (ORANGE, "s"), (GREEN, "D"), (VERMILION, "^"), (SKY, "v"), (INK, "P"))


def draw_emergence(probes: Table, out: Files) -> None:
    """Draw the probes' mean AUC at each stage of each backbone."""
    aucs = probes.frame().groupby(["backbone", "stage"])["auc"]
    numbers = pd.DataFrame({"mean_auc": aucs.mean(), "sd": aucs.std(ddof=0)}).reset_index()
    note = (
        f"Mean ± one standard deviation over {probes.details['concepts']} concepts, each read by a linear probe from "
        f"the stage's pooled features. Data: {probes.details['source']}."
    )
    with figure(
        out, "1_emergence", numbers, title="Where concepts become readable", note=note, size=(9, 4.6)
    ) as drawing:
        axes = drawing.subplots()
        for position, (backbone, (label, colour, marker)) in enumerate(_BACKBONES.items()):
            if len(curve := numbers[numbers["backbone"] == backbone]):
                stages = curve["stage"] + 0.05 * (position - 2)
                axes.errorbar(
                    stages, curve["mean_auc"], curve["sd"], color=colour, marker=marker, label=label, elinewidth=0.8
                )
        _by_stage(axes, numbers, "Held-out AUC")
        drawing.legend(loc="outside right center")


def draw_kinds(probes: Table, out: Files) -> None:
    """Draw the probes' mean AUC by stage, for each kind of concept."""
    table = probes.frame()
    table = table[table["backbone"].isin(["bottleneck", "standard", "untrained"])]
    numbers = table.groupby(["kind", "backbone", "stage"])["auc"].agg(mean_auc="mean", concepts="size").reset_index()
    sizes = numbers.groupby("kind")["concepts"].first().sort_values(ascending=False, kind="stable")
    lines: dict[str, LineStyleType] = {"bottleneck": "-", "standard": "--", "untrained": ":"}
    shown = f"The {len(_KIND_STYLES)} largest kinds are drawn. " * (len(sizes) > len(_KIND_STYLES))
    note = f"Mean over the concepts of each kind, whose number is in brackets. {shown}Data: {probes.details['source']}."
    with figure(
        out, "2_concept_groups", numbers, title="Which kinds of concept are readable", note=note, size=(9, 4.6)
    ) as drawing:
        axes, keys = drawing.subplots(), []
        for (kind, size), (colour, marker) in zip(sizes.items(), _KIND_STYLES, strict=False):
            keys.append(Line2D([], [], color=colour, marker=marker, label=f"{_capital(str(kind))} ({size})"))
            for backbone, curve in numbers[numbers["kind"] == kind].groupby("backbone"):
                main = backbone == "bottleneck"
                style = lines[str(backbone)]
                axes.plot(
                    curve["stage"],
                    curve["mean_auc"],
                    color=colour,
                    linestyle=style,
                    marker=marker * main,
                    linewidth=1 + main,
                )
        drawn = set(numbers["backbone"])
        keys += [
            Line2D([], [], color=INK, linestyle=lines[name], label=_BACKBONES[name][0])
            for name in lines
            if name in drawn
        ]
        _by_stage(axes, numbers, "Held-out AUC")
        drawing.legend(handles=keys, loc="outside right center")


def draw_cka(cka: Table, out: Files) -> None:
    """Draw CKA by stage, as published and without the diagonals."""
    table, details = cka.frame(), cka.details
    note = (
        "CKA between the cosines of the probes' weights and the Jaccard overlap of the concepts' labels. The band is "
        f"the middle 95% of {details['permutations']} permutations of the concepts, for the bottleneck. Correlated "
        f"labels give correlated weights on any features, as the two controls show. Data: {details['source']}."
    )
    title = "Do the probes of concepts that occur together point the same way?"
    with figure(out, "3_cka", table, title=title, note=note, size=(11, 4.6)) as drawing:
        panels = drawing.subplots(1, 2, sharey=True)
        for axes, (form, heading) in zip(
            panels, {"published": "As published", "off_diagonal": "Without the diagonals"}.items(), strict=True
        ):
            rows = table[table["form"] == form]
            for backbone, (label, colour, marker) in _BACKBONES.items():
                if len(curve := rows[rows["backbone"] == backbone]):
                    axes.plot(curve["stage"], curve["value"], color=colour, marker=marker, label=label)
            null = rows[rows["backbone"] == "bottleneck"]
            axes.fill_between(
                null["stage"], null["null_low"], null["null_high"], color=BLUE, alpha=0.25, label="Permutation null"
            )
            _by_stage(axes, rows, "CKA" * (form == "published"))
            axes.set_title(f"{heading} (bottleneck: p ≤ {null['p_value'].max():.2g})")
        panels[0].set_ylim(top=1)
        drawing.legend(*panels[0].get_legend_handles_labels(), loc="outside right center")


def draw_prevalence(probes: Table, out: Files) -> None:
    """Draw each concept's AUC and F1 at the last stage against its prevalence."""
    table = probes.frame()
    table = table[(table["backbone"] == "bottleneck") & (table["stage"] == table["stage"].max())]
    share = table["prevalence"]
    table = table.assign(
        band=np.select([share < _RARE_BELOW, share >= _COMMON_FROM], ["rare", "common"], "between"),
        f1_always_yes=2 * share / (1 + share),
    )[["concept", "prevalence", "band", "auc", "f1", "f1_always_yes"]]
    bands = table.groupby("band").agg(
        concepts=("auc", "size"), auc=("auc", "mean"), f1=("f1", "mean"), f1_always_yes=("f1_always_yes", "mean")
    )
    write_csv(out, "prevalence_bands", bands.reset_index())
    note = (
        f"Each point is a concept, read from the bottleneck's last stage. Rare is under {_RARE_BELOW:.0%} of the "
        f"images and common {_COMMON_FROM:.0%} or more. F1 rises with prevalence even for a guess. Data: "
        f"{probes.details['source']}."
    )
    with figure(
        out, "6_prevalence", table, title="Are rare concepts harder to read?", note=note, size=(10, 4.6)
    ) as drawing:
        for axes, measure in zip(drawing.subplots(1, 2), ("auc", "f1"), strict=True):
            for band, colour, marker in (("rare", ORANGE, "s"), ("between", SKY, "o"), ("common", BLUE, "D")):
                if len(rows := table[table["band"] == band]):
                    label = f"{_capital(band)} ({len(rows)}): {rows[measure].mean():.3f}"
                    axes.scatter(
                        rows["prevalence"], rows[measure], s=14, color=colour, marker=marker, alpha=0.8, label=label
                    )
            shares = np.geomspace(share.min() * 0.9, min(1, share.max() * 1.1))
            guess = 2 * shares / (1 + shares) if measure == "f1" else np.full_like(shares, 0.5)
            axes.plot(shares, guess, color=CONTROL, linestyle="--", label="Always yes")
            axes.set(xscale="log", xlabel="Share of images with the concept", ylabel=f"Held-out {measure.upper()}")
            percent = FuncFormatter(lambda value, _: f"{100 * value:g}%" if f"{value:e}"[0] in "125" else "")
            axes.xaxis.set(major_formatter=percent, minor_formatter=percent)
            axes.grid(axis="y")
            axes.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=2)


def _by_stage(axes: Axes, rows: pd.DataFrame, measure: str) -> None:
    axes.set(xticks=sorted(set(rows["stage"])), xlabel="Backbone stage, shallow to deep", ylabel=measure)
    axes.grid(axis="y")


def _capital(text: str) -> str:
    return text[:1].upper() + text[1:]
