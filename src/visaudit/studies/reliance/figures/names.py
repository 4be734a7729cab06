"""Draws how often a finding's word is wrong, and how often bursts of frames give a false finding."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from visaudit.plotting.style import figure
from visaudit.stats.inference import share_interval
from visaudit.store.atomic import Files
from visaudit.studies.reliance.figures.rates import legend_above, rate_bars, rates

_PLANTED = {
    "whole pool": "Answer in\nthe vocabulary",
    "answer removed": "Answer\nremoved",
    "objects": "Labelled\nobjects",
}
_UNBIASED = {"whole pool": "Single\nphotos", "bursts": "Bursts,\ngrouped", "bursts, ungrouped": "Bursts,\nnot grouped"}


def plot_names(out: Files, subjects: pd.DataFrame, details: Mapping[str, Any]) -> None:
    """Draw the share of worded findings that are wrong, and the share of unbiased trials that have a finding."""
    if "worded" not in subjects:  # The tables of release 0.1.0 lack it.
        return
    planted = subjects[(subjects["planted"] == 1) & subjects["variant"].isin(_PLANTED)]
    rows = []
    for (variant, discount), runs in planted.groupby(["variant", "discount"], sort=False):
        if worded := int(runs["worded"].sum()):
            wrong = int(runs["wrong_names"].sum())
            rows.append(
                (_PLANTED[str(variant)], discount, wrong, worded, wrong / worded, *share_interval(wrong, worded))
            )
    unbiased = subjects[subjects["planted"] == 0]
    unbiased = unbiased.assign(trials=unbiased["variant"].map(_UNBIASED), flagged=unbiased["finding"].notna())
    alarms = rates(unbiased, ["trials", "discount"], "flagged")
    names = pd.DataFrame(rows, columns=alarms.columns)
    numbers = pd.concat([names.assign(measure="wrong names"), alarms.assign(measure="false alarms")])
    note = (
        "Left: of all findings that are named by a word, those that name nothing planted. The model's own reliances "
        "count as wrong too. Right: trials with nothing planted that have a finding, at the "
        f"{details['level'] * 100:g}% level. The frames of a burst are light crops of one photo, and share a score. "
        f"Whiskers are 95% intervals. Data: {details['source']}."
    )
    numbers = numbers.replace("\n", " ", regex=True)
    with figure(out, "names", numbers, title="Wrong names and false findings", note=note, size=(10, 4.8)) as drawing:
        left, right = drawing.subplots(1, 2, sharey=True)
        rate_bars(left, names, "trials")
        left.set(xlabel="One planted attribute", ylabel="Share", title="Wrong names")
        legend_above(left)
        rate_bars(right, alarms, "trials")
        right.set(xlabel="Nothing planted", title="False findings")
