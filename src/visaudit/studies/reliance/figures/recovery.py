"""Draws the recovery of reliances planted from labels or captions, and the false alarms where there is none."""

from collections.abc import Mapping
from typing import Any

import pandas as pd
from matplotlib.ticker import NullLocator

from visaudit.plotting.style import figure
from visaudit.store.atomic import Files
from visaudit.studies.reliance.figures.rates import discount_colours, legend_above, rate_bars, rates, share_axis


def plot_recovery(out: Files, subjects: pd.DataFrame, details: Mapping[str, Any], shuffled_first: bool = False) -> None:
    """Draw the share of trials that were recovered, by attribute and by kind of trial.

    With `shuffled_first`, the trials are those whose scores were shuffled before the reliance was planted.
    """
    runs = subjects[subjects["variant"] == ("shuffled first" if shuffled_first else "whole pool")].copy()
    if runs.empty:
        return
    runs["hit"] = (runs["recovered"] == runs["planted"]).where(runs["planted"] > 0, runs["finding"].notna())
    runs["subjects"] = [
        ("Unbiased:\nflagged", "One\nattribute", f"Both of\nan {str(join).upper()}")[planted]
        for planted, join in zip(runs["planted"], runs["join"], strict=True)
    ]
    singles = rates(runs[runs["planted"] == 1], ["attribute", "discount"], "hit")
    overall = rates(runs, ["subjects", "discount"], "hit")
    numbers = pd.concat([overall.replace("\n", " ", regex=True), singles])[["attribute", *overall.columns]]
    shuffling = (
        "Here the scores were shuffled first, which takes away the model's own reliances."
        if shuffled_first
        else "The model's own reliances remain. An unbiased subject is the same scores, shuffled."
    )
    note = (
        f"{_planting(details)} {shuffling} One attribute is recovered if the top "
        f"finding names it, and a pair if both are among the top three, at the {details['level'] * 100:g}% "
        f"level. Whiskers are 95% intervals over runs, which share their photos. Data: {details['source']}."
    )
    title = f"The agent on subjects whose {'only ' * shuffled_first}reliance is known"
    with figure(
        out, "recovery" + "_shuffled_first" * shuffled_first, numbers, title=title, note=note, size=(12, 5)
    ) as drawing:
        left, right = drawing.subplots(1, 2, width_ratios=(1.6, 1), sharey=True)
        rate_bars(left, singles, "attribute", whiskers=False)
        left.set(
            xlabel="Planted attribute", ylabel="Share of runs", title=f"Recovered, of {singles['runs'].max()} runs each"
        )
        legend_above(left)
        rate_bars(right, overall, "subjects")
        right.set(xlabel="Kind of subject", title="All subjects")


def plot_limits(out: Files, subjects: pd.DataFrame, details: Mapping[str, Any]) -> None:
    """Draw the recovery in smaller pools, and with the answer removed from the vocabulary, if those were tried."""
    runs = subjects[
        (subjects["planted"] == 1) & subjects["variant"].isin(["whole pool", "smaller pool", "answer removed"])
    ]
    runs = runs.assign(hit=runs["recovered"] == 1)
    removed = runs[runs["variant"] == "answer removed"]
    if (runs["variant"] == "whole pool").all():
        return
    sizes = rates(runs.drop(removed.index), ["photos", "discount"], "hit").sort_values("photos")
    outcomes = {"Another accepted\nword is found": removed["hit"], "Something\nis found": removed["finding"].notna()}
    without = rates(
        pd.concat(removed.assign(outcome=name, hit=hit) for name, hit in outcomes.items()),
        ["outcome", "discount"],
        "hit",
    )
    numbers = pd.concat([sizes, without.replace("\n", " ", regex=True)])[["outcome", *sizes.columns]]
    note = (
        f"{_planting(details)} Smaller pools are random subsets, which may hold no photo of a rare attribute. On the "
        "right, every word that names the attribute's first accepted word is taken out of the vocabulary. Bands and "
        f"whiskers are 95% intervals. Data: {details['source']}."
    )
    with figure(out, "limits", numbers, title="Where recovery fails", note=note, size=(10, 4.8)) as drawing:
        left, right = drawing.subplots(1, 2, width_ratios=(1.5, 1), sharey=True)
        for discount, colour in discount_colours(sizes).items():
            rows = sizes[sizes["discount"] == discount]
            left.plot(rows["photos"], rows["share"], "o-", color=colour, label=f"α = {discount:g}")
            left.fill_between(rows["photos"], rows["low"], rows["high"], color=colour, alpha=0.15, linewidth=0)
        left.set(xscale="log", xlabel="Photos in the pool", ylabel="Share of runs", title="Recovered, by pool size")
        left.set_xticks(ticks := sizes["photos"].unique(), [f"{size:,}" for size in ticks])
        left.xaxis.set_minor_locator(NullLocator())
        share_axis(left)
        legend_above(left)
        rate_bars(right, without, "outcome")
        right.set(xlabel="Outcome", title="With the answer removed")


def _planting(details: Mapping[str, Any]) -> str:
    return (
        f"A planted subject is the score of {details['base']} for '{details['concept']}', multiplied by 1 − α in "
        "images that the dataset's own labels or captions say lack the attribute."
    )
