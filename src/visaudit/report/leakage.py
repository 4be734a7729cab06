"""Concept emergence by depth, and static leakage beside its controls."""

from collections.abc import Mapping
from pathlib import Path

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter

from visaudit.report.style import BLUE, CONTROL, INK, ORANGE, figure
from visaudit.report.tables import write_csv
from visaudit.store.formats import Result, read_result

_BACKBONES = {
    "bottleneck": ("Trained on concepts (bottleneck)", BLUE, "o", -0.07),
    "standard": ("Trained on the label (standard)", ORANGE, "s", 0.0),
    "untrained": ("Random weights (control)", CONTROL, "^", 0.07),
}
_ACCURACIES = {
    "full": "Full\nfeatures",
    "soft": "Soft\nconcepts",
    "hard": "Binary\nconcepts",
    "residual": "Residual\nfeatures",
}
_SCORES = {
    "concepts": "Binary\nconcepts",
    "shuffled": "Shuffled\n(control)",
    "random_subspace": "Random subspace\n(control)",
}


def report_leakage(results: Path, out: Path) -> None:
    _emergence(read_result(results, "probes"), out)
    _static(read_result(results, "static"), out)
    write_csv(out, "soft_scores", read_result(results, "soft_scores").table)


def _emergence(probes: Result, out: Path) -> None:
    aucs = probes.table.groupby(["backbone", "stage"])["auc"]
    numbers = pd.DataFrame({"mean_auc": aucs.mean(), "sd": aucs.std(ddof=0)}).reset_index()
    note = (
        f"Mean ± one standard deviation over {probes.details['concepts']} concepts, each read by a linear probe from "
        f"the stage's pooled features. Data: {probes.details['source']}."
    )
    with figure(
        out, "emergence", numbers, title="Where concepts become readable", note=note, size=(8.5, 4.6)
    ) as drawing:
        axes = drawing.subplots()
        for backbone, (label, colour, marker, shift) in _BACKBONES.items():
            curve = numbers[numbers["backbone"] == backbone]
            axes.errorbar(
                curve["stage"] + shift,
                curve["mean_auc"],
                curve["sd"],
                color=colour,
                marker=marker,
                label=label,
            )
        axes.axhline(0.5, color=INK, linestyle=":", linewidth=1, label="Chance")
        axes.set(xticks=range(1, 5), xlabel="Backbone stage, shallow to deep", ylabel="Held-out AUC")
        axes.grid(axis="y")
        drawing.legend(loc="outside right center")


def _static(static: Result, out: Path) -> None:
    table, details = static
    note = (
        "The residual is what least squares on the binary concepts leaves of the last stage's features. "
        "ℓ = (residual accuracy − chance) / (full accuracy − chance). Whiskers are 95% intervals over held-out images. "
        f"The bottleneck's own label head is right on {details['own_accuracy']:.1%}. Data: {details['source']}."
    )
    title = "How much of the label survives removing the concepts"
    with figure(out, "static_leakage", table, title=title, note=note, size=(9.5, 4.8)) as drawing:
        left, right = drawing.subplots(1, 2)
        _bars(left, table[table["measure"] == "accuracy"], _ACCURACIES, [BLUE] * 4, "{:.1%}")
        left.axhline(details["chance"], color=INK, linestyle=":", linewidth=1, label=f"Chance, {details['chance']:.0%}")
        left.set(xlabel="Input to a fresh linear classifier", ylabel="Held-out accuracy")
        left.set_title("Accuracy on the label")
        left.yaxis.set_major_formatter(PercentFormatter(1))
        left.legend(loc="lower right", bbox_to_anchor=(1, 0.98), borderaxespad=0)
        _bars(right, table[table["measure"] == "score"], _SCORES, [BLUE, CONTROL, CONTROL], "{:.2f}")
        right.set(xlabel="What was removed from the features", ylabel="Leakage score ℓ")
        right.set_title("Leakage score beside its controls")


def _bars(axes: Axes, estimates: pd.DataFrame, labels: Mapping[str, str], colours: list[str], form: str) -> None:
    rows = estimates.set_index("of").loc[list(labels)]
    whiskers = [(rows["value"] - rows["low"]).clip(lower=0), (rows["high"] - rows["value"]).clip(lower=0)]
    bars = axes.bar(list(labels.values()), rows["value"], yerr=whiskers, color=colours, ecolor=INK, width=0.65)
    axes.bar_label(bars, [form.format(value) for value in rows["value"]], padding=3)
    axes.margins(y=0.1)
    axes.grid(axis="y")
