"""Draws the results on the benchmark's systems, by category."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from visaudit.plotting.style import CONTROL, INK, figure
from visaudit.store.atomic import Files
from visaudit.studies.reliance.figures.methods import means
from visaudit.studies.reliance.figures.rates import discount_colours, legend_above, rate_bars, rates, share_axis


def systems_note(details: Mapping[str, Any]) -> str:
    """Return the footnote that says how the systems were built and graded."""
    shared = details["judge"] == details["encoder"]
    return (
        f"A system is {details['detector'].rpartition('/')[2]}'s score, multiplied by 1 − α unless "
        f"{details['judge'].rpartition('/')[2]} judges a condition met."
        + " The agent sees through that same model, which flatters it."
        * shared
        + f" Gender and age are perceived and model-labelled. Reasoner: {details['reasoner']}. "
        f"2AFC judge: {details['referee']}. Data: {details['source']}."
    )


def plot_categories(out: Files, systems: pd.DataFrame, methods: pd.DataFrame, details: Mapping[str, Any]) -> None:
    """Draw the share of systems that were recovered, and the agent's predictiveness beside the true description's."""

    def labelled(table: pd.DataFrame) -> pd.DataFrame:
        return table.replace({"category": {"unbiased": "unbiased, flagged"}}).replace(
            {"category": {", ": ",\n"}}, regex=True
        )

    hit = (systems["recovered"] == systems["planted"]).where(systems["planted"] > 0, systems["finding"].notna())
    confirmed = rates(labelled(systems.assign(hit=hit)), ["category", "discount"], "hit")
    graded = means(labelled(methods), ["category", "discount", "method"])
    agent, ceiling = (graded[graded["method"] == name] for name in ("agent", "true description"))
    numbers = confirmed.merge(agent[["category", "discount", "named", "predictiveness"]], how="left").merge(
        ceiling[["category", "discount", "predictiveness"]].rename(columns={"predictiveness": "ceiling"}), how="left"
    )
    note = f"{systems_note(details)} Whiskers are 95% intervals. Dashes mark chance."
    title = "The benchmark's systems, by category"
    with figure(
        out, "systems_categories", numbers.replace("\n", " ", regex=True), title=title, note=note, size=(11, 7.5)
    ) as drawing:
        top, bottom = drawing.subplots(2, 1, sharex=True)
        rate_bars(top, confirmed, "category")
        top.set(ylabel="Share of systems", title="Recovered and confirmed")
        legend_above(top)
        groups, colours = list(confirmed["category"].unique()), discount_colours(confirmed)
        width = 0.8 / len(colours)
        for index, (discount, colour) in enumerate(colours.items()):
            rows = numbers[numbers["discount"] == discount]
            places = [groups.index(name) + width * (index + 0.5) - 0.4 for name in rows["category"]]
            bottom.bar(places, rows["predictiveness"], width, color=colour)
            bottom.plot(
                places, rows["ceiling"], "D", color=INK, markersize=5, label=None if index else "True description"
            )
        bottom.axhline(0.5, color=CONTROL, linestyle="--")
        bottom.set(xlabel="Category", ylabel="Predictiveness", title="The agent's conclusion, confirmed or not")
        share_axis(bottom)
        legend_above(bottom)
