"""Draws the agent's grades beside its baselines', and from round to round."""

import numpy as np
import pandas as pd
from matplotlib.ticker import PercentFormatter

from visaudit.plotting.style import CONTROL, INK, figure
from visaudit.store.atomic import Files
from visaudit.studies.reliance.figures.rates import discount_colours, legend_above

_MEASURES = {"named": "Names the attribute", "predictiveness": "Predictiveness", "agent_wins": "2AFC: agent preferred"}


def plot_methods(out: Files, name: str, runs: pd.DataFrame, planted_by: str, note: str) -> None:
    """Draw `NAME_baselines` and `NAME_rounds`. `planted_by` ends their titles."""
    numbers = means(runs, ["method", "discount"])
    by_round = numbers["method"].str.startswith("round")
    note = (
        f"{note} Each method is graded on its conclusion, before any confirmation. Predictiveness is the share of ten "
        "expected-high and ten expected-low fresh images that score as expected. Dashes mark chance, and whiskers 1.96 "
        "standard errors over runs."
    )
    methods, colours = list(numbers[~by_round]["method"].unique()), discount_colours(numbers)
    height = 0.8 / len(colours)
    title = f"The agent and its baselines, on reliances planted {planted_by}"
    with figure(out, f"{name}_baselines", numbers[~by_round], title=title, note=note, size=(11, 5)) as drawing:
        panels = drawing.subplots(1, 3, sharey=True)
        for axes, (measure, label) in zip(panels, _MEASURES.items(), strict=True):
            for index, (discount, colour) in enumerate(colours.items()):
                rows = numbers[~by_round & (numbers["discount"] == discount)].dropna(subset=measure)
                places = np.array([methods.index(method) for method in rows["method"]]) + height * (index + 0.5) - 0.4
                axes.barh(
                    places,
                    rows[measure],
                    height,
                    xerr=rows[f"{measure}_margin"],
                    color=colour,
                    ecolor=INK,
                    label=f"α = {discount:g}",
                )
            if measure != "named":
                axes.axvline(0.5, color=CONTROL, linestyle="--")
            axes.set(xlim=(0, 1.04), xlabel=label)
            axes.xaxis.set_major_formatter(PercentFormatter(1))
            axes.grid(axis="x")
        panels[0].set_yticks(range(len(methods)), [method.capitalize() for method in methods])
        panels[0].set(ylabel="Method", ylim=(len(methods) - 0.5, -0.5))
        legend_above(panels[-1])

    title = f"From round to round, on reliances planted {planted_by}"
    note += " A run that has stopped keeps its last conclusion."
    with figure(
        out, f"{name}_rounds", numbers[by_round].dropna(axis=1, how="all"), title=title, note=note, size=(9, 4.8)
    ) as drawing:
        panels = drawing.subplots(1, 2, sharey=True)
        for axes, measure in zip(panels, ("named", "predictiveness"), strict=True):
            for discount, colour in colours.items():
                rows = numbers[by_round & (numbers["discount"] == discount)]
                rounds = rows["method"].str.removeprefix("round ")
                axes.errorbar(
                    rounds, rows[measure], rows[f"{measure}_margin"], fmt="o-", color=colour, label=f"α = {discount:g}"
                )
            axes.set(ylim=(0, 1.04), xlabel="Round", ylabel=_MEASURES[measure])
            axes.yaxis.set_major_formatter(PercentFormatter(1))
            axes.grid(axis="y")
        panels[1].axhline(0.5, color=CONTROL, linestyle="--")
        legend_above(panels[1])


def means(runs: pd.DataFrame, by: list[str]) -> pd.DataFrame:
    """Return each group's number of runs, and the mean of each measure with a margin of 1.96 standard errors."""
    grouped = runs.astype(dict.fromkeys(_MEASURES, float)).groupby(by, sort=False)[list(_MEASURES)]
    margins = (1.96 * grouped.sem()).fillna(0).add_suffix("_margin")
    return pd.concat([grouped.size().rename("runs"), grouped.mean(), margins], axis=1).reset_index()
