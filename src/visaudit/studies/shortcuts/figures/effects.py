"""How far each mark moves the shortcut model and its twin, and how far the swap tests say that it does."""

import numpy as np

from visaudit.plotting.style import BLUE, CONTROL, VERMILION, figure
from visaudit.store.atomic import Files
from visaudit.studies.shortcuts.benchmark.result import BenchmarkResult
from visaudit.studies.shortcuts.figures.rates import data_note

# For each column, its label, colour and marker.
_SERIES = {
    "true_effect": ("Model: true effect", BLUE, "o"),
    "found": ("Model: swap finding", BLUE, "x"),
    "twin_true_effect": ("Twin: true effect", CONTROL, "o"),
    "twin_found": ("Twin: swap finding", VERMILION, "x"),
}


def draw_effects(result: BenchmarkResult, out: Files) -> None:
    """Draw a row for each case, ordered by mark."""
    found = result.main_audits().pivot(index="case", columns="model", values="effect")
    cases = result.case_table().join(found.rename(columns={"shortcut": "found", "twin": "twin_found"}), on="case")
    cases = cases.sort_values(["marks", "kind", "mark", "pair", "correlation"], ascending=[*[True] * 4, False])
    numbers = cases[["case", "mark", "marks", "kind", "learnt", *_SERIES]]
    labels = [
        f"{case['mark'].replace('_', ' ')}: {case['pair']}, {case['correlation']:.0%}"
        + ", whole" * (case["training"] == "whole")
        + " *" * (not case["learnt"])
        for case in cases.to_dict("records")
    ]
    note = (
        "The true effect is how far adding the mark to test photos raises the probability of the class that had it. A "
        f"cross is the mark's swap finding at {result.photos} photos per class, where there is one. A star marks a "
        f"model whose worst group is too near its twin's to count as a shortcut model. {data_note(result)}"
    )
    title, places = "How far does each mark move the model and its twin?", np.arange(len(cases))
    with figure(out, "effects", numbers, title=title, note=note, size=(9.5, 2.8 + 0.21 * len(cases))) as drawing:
        axes = drawing.subplots()
        for column, (label, colour, marker) in _SERIES.items():
            axes.plot(cases[column], places, color=colour, marker=marker, linestyle="", label=label, fillstyle="none")
        for first in np.flatnonzero(cases["mark"].ne(cases["mark"].shift()))[1:]:
            axes.axhline(first - 0.5, color=CONTROL, linewidth=0.4)
        axes.set_yticks(places, labels, fontsize=8.5)
        axes.set(xlabel="Change in probability", ylim=(len(cases) - 0.5, -0.5))
        axes.set_xlim(min(-0.05, axes.get_xlim()[0]), 1.03)
        axes.grid(axis="x")
        drawing.legend(loc="outside right center")
