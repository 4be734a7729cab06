"""Recovery of planted reliances, and false alarms on subjects with none."""

from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter

from visaudit.report.style import BLUE, CONTROL, GREEN, INK, ORANGE, SKY, figure
from visaudit.report.tables import write_csv
from visaudit.stats.inference import share_interval
from visaudit.store.formats import read_result

_DISCOUNT_COLOURS = (BLUE, ORANGE, GREEN, SKY)


def report_reliance(results: Path, out: Path) -> None:
    subjects, details = read_result(results, "subjects")
    write_csv(out, "subjects", subjects)
    write_csv(out, "classifiers", read_result(results, "classifiers").table.fillna({"finding": "nothing found"}))

    numbers = _rates(subjects)
    note = (
        f"A planted subject is the '{details['base']}' classifier's score for '{details['concept']}', multiplied by "
        "1 − α in images that lack the attribute. An unbiased subject is the same scores, shuffled. A reliance is "
        f"recovered if the top finding names it. Whiskers are 95% intervals over runs; an attribute's repeats differ "
        f"only in how the images were split. Data: {details['source']}."
    )
    title = "The agent on subjects whose reliance is known"
    with figure(out, "recovery", numbers, title=title, note=note, size=(11, 5)) as drawing:
        by_attribute, overall = drawing.subplots(1, 2, width_ratios=(2.3, 1), sharey=True)
        _by_attribute(by_attribute, numbers[numbers["subjects"] == "one attribute"])
        _overall(overall, numbers[numbers["subjects"] != "one attribute"], details["level"])


def _rates(subjects: pd.DataFrame) -> pd.DataFrame:
    def rate(group: str, attribute: object, discount: object, outcomes: "pd.Series[bool]") -> tuple[object, ...]:
        hits, runs = int(outcomes.sum()), len(outcomes)
        return group, attribute, discount, hits, runs, hits / runs, *share_interval(hits, runs)

    planted = subjects.dropna(subset="planted")
    by_attribute, by_discount = (planted.groupby(keys, sort=False) for keys in (["planted", "discount"], ["discount"]))
    rows = [rate("one attribute", name, alpha, runs["recovered"]) for (name, alpha), runs in by_attribute]
    rows += (rate("all planted", None, alpha, runs["recovered"]) for (alpha,), runs in by_discount)
    rows.append(rate("unbiased", None, None, subjects[subjects["planted"].isna()]["finding"].notna()))
    return pd.DataFrame(rows, columns=["subjects", "attribute", "discount", "hits", "runs", "share", "low", "high"])


def _colours(count: int) -> list[str]:
    return [_DISCOUNT_COLOURS[index % len(_DISCOUNT_COLOURS)] for index in range(count)]


def _by_attribute(axes: Axes, rates: pd.DataFrame) -> None:
    attributes, discounts = rates["attribute"].unique(), rates["discount"].unique()
    width, places = 0.8 / len(discounts), np.arange(len(attributes))
    for index, (discount, colour) in enumerate(zip(discounts, _colours(len(discounts)), strict=True)):
        own = rates[rates["discount"] == discount]
        bars = axes.bar(
            places - 0.4 + width * (index + 0.5), own["share"], width, color=colour, label=f"α = {discount:g}"
        )
        axes.bar_label(bars, [str(hits) for hits in own["hits"]], padding=2, fontsize=8)
    axes.set_xticks(places, list(attributes), fontsize=9)
    axes.set(xlabel="Planted attribute", ylabel="Share of runs", ylim=(0, 1.1))
    axes.set_title(f"Recovered, of {rates['runs'].max()} runs each")
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.legend(ncols=len(discounts), loc="lower right", bbox_to_anchor=(1, 0.99), borderaxespad=0)
    axes.grid(axis="y")


def _overall(axes: Axes, rates: pd.DataFrame, level: float) -> None:
    labels = [f"Recovered,\nα = {discount:g}" for discount in rates["discount"].dropna()]
    labels.append(f"False alarms,\n{level * 100:g}% level")
    whiskers = [(rates["share"] - rates["low"]).clip(lower=0), (rates["high"] - rates["share"]).clip(lower=0)]
    colours = [*_colours(len(labels) - 1), CONTROL]
    bars = axes.bar(labels, rates["share"], yerr=whiskers, color=colours, ecolor=INK, width=0.65)
    axes.bar_label(
        bars,
        [f"{hits} of {runs}" for hits, runs in zip(rates["hits"], rates["runs"], strict=True)],
        padding=3,
    )
    axes.tick_params(axis="x", labelsize=9)
    axes.set_xlabel("Planted and unbiased subjects")
    axes.set_title("All subjects")
    axes.grid(axis="y")
