"""How often the swap tests find the right part, by the number of photos and beside other methods."""

from typing import Any, get_args

import numpy as np
import pandas as pd
from matplotlib.patches import Patch
from matplotlib.ticker import NullLocator, PercentFormatter

from visaudit.plotting.style import BLUE, CONTROL, INK, ORANGE, SKY, VERMILION, figure
from visaudit.stats.inference import share_interval
from visaudit.store.atomic import Files
from visaudit.studies.result import frame
from visaudit.studies.shortcuts.benchmark.records import LEAST_GAP, Outcome
from visaudit.studies.shortcuts.benchmark.result import BaselinesResult, BenchmarkResult

_LEARNT = f"worst group is at least {100 * LEAST_GAP:.0f} points below their twin's"
_OUTCOME_STYLES = ((BLUE, "-", "o"), (VERMILION, "--", "x"), (ORANGE, "-.", "s"), (CONTROL, ":", "^"))
_PALE = "#E3E3E3"


def rate(hits: "pd.Series[bool]") -> dict[str, Any]:
    """Return the count and the share of hits, with the share's 95% interval."""
    count, total = int(hits.sum()), len(hits)
    low, high = share_interval(count, total) if total else (np.nan, np.nan)
    return {"hits": count, "n": total, "value": count / total if total else np.nan, "low": low, "high": high}


def data_note(result: BenchmarkResult) -> str:
    """Return the sentence that names the copies of the data."""
    return f"Data: {'; '.join(dict.fromkeys(case['source'] for case in result.cases))}."


def draw_photo_counts(result: BenchmarkResult, out: Files) -> None:
    """Draw each outcome's share against the number of photos, with a panel for each set of marks."""
    audits = result.audit_table()
    audits = audits[audits["learnt"] & (audits["model"] == "shortcut") & (audits["masks"] == "reused")]
    rows = (
        {"marks": marks, "photos": photos, "outcome": outcome} | rate(group["outcome"] == outcome)
        for (marks, photos), group in audits.groupby(["marks", "photos"])
        for outcome in get_args(Outcome)
    )
    numbers, sets = frame(rows, "marks photos outcome hits n value low high"), sorted(set(result.case_table()["marks"]))
    note = (
        f"Models whose {_LEARNT}; n counts them. The right part is the first finding, of the mark's kind and, for a "
        f"region, overlapping it. The band is its 95% interval. Level {result.level:.2g}. {data_note(result)}"
    )
    title, size = "How many photos do the swap tests need?", (4.5 + 3 * len(sets), 4.8)
    with figure(out, "photos_per_class", numbers, title=title, note=note, size=size) as drawing:
        panels = drawing.subplots(1, len(sets), sharey=True, squeeze=False)[0]
        for axes, marks in zip(panels, sets, strict=True):
            for outcome, (colour, line, marker) in zip(get_args(Outcome), _OUTCOME_STYLES, strict=True):
                curve = numbers[(numbers["marks"] == marks) & (numbers["outcome"] == outcome)]
                photos, value, low, high = curve[["photos", "value", "low", "high"]].to_numpy(float).T
                axes.plot(photos, value, color=colour, linestyle=line, marker=marker, label=outcome.capitalize())
                if outcome == "right part":
                    axes.fill_between(photos, low, high, color=colour, alpha=0.15, linewidth=0)
            axes.set(xscale="log", xlabel="Photos per class", ylim=(-0.03, 1.03), title=f"{marks.capitalize()} marks")
            axes.set_xticks(photos, [f"{count:.0f}\nn = {n}" for count, n in zip(photos, curve["n"], strict=True)])
            axes.xaxis.set_minor_locator(NullLocator())
            axes.grid(axis="y")
        panels[0].set_ylabel("Share of shortcut models")
        panels[0].yaxis.set_major_formatter(PercentFormatter(1))
        drawing.legend(*panels[0].get_legend_handles_labels(), loc="outside right center")


def draw_methods(result: BenchmarkResult, baselines: BaselinesResult, out: Files) -> None:
    """Draw each method's share of shortcut models caught and of twins flagged, with a row for each set of marks."""
    numbers = _method_rates(result, baselines)
    sets, methods = sorted(set(numbers["marks"])), list(dict.fromkeys(numbers["method"]))
    note = (
        f"At {result.photos} photos per class, with 95% intervals. Shortcut models are those whose {_LEARNT}. Swap "
        "tests must have the right part first to catch one, and flag a twin with the mark as any finding. For another "
        "method, any one word that names the mark will do; for Domino, so will a slice that isolates the photos "
        f"against the correlation; for cleanlab's check, which never sees the model, any report. "
        f"{data_note(result)}"
    )
    title = "Which methods tell a shortcut model from its twin?"
    with figure(out, "methods", numbers, title=title, note=note, size=(10.5, 2.2 + 2.4 * len(sets))) as drawing:
        panels = drawing.subplots(len(sets), 2, sharex=True, sharey=True, squeeze=False)
        for row, marks in zip(panels, sets, strict=True):
            for axes, model, colour in zip(row, ("shortcut", "twin"), (SKY, ORANGE), strict=True):
                shown = numbers[(numbers["marks"] == marks) & (numbers["model"] == model)]
                alarms, pointed = (shown[shown["measure"] == name] for name in ("alarm", "points_at_mark"))
                value, low, high = pointed[["value", "low", "high"]].fillna(0).to_numpy().T
                axes.barh(methods, alarms["value"].fillna(0), color=_PALE, height=0.65)
                whiskers = np.abs([value - low, high - value])
                axes.barh(methods, value, xerr=whiskers, color=colour, ecolor=INK, height=0.65)
                for place, (hits, total) in enumerate(zip(pointed["hits"], pointed["n"], strict=True)):
                    axes.text(1.03, place, f"{hits} of {total}", va="center")
                what = "shortcut models caught" if model == "shortcut" else "twins flagged"
                axes.set(title=f"{marks.capitalize()} marks: {what}", xlim=(0, 1.22), xticks=np.linspace(0, 1, 5))
                axes.xaxis.set_major_formatter(PercentFormatter(1))
                axes.grid(axis="x")
        panels[0, 0].invert_yaxis()
        keys = {"Caught": SKY, "Flagged": ORANGE, "Any report\nat all": _PALE}
        handles = [Patch(color=colour, label=label) for label, colour in keys.items()]
        drawing.legend(handles=handles, loc="outside right center")


def _method_rates(result: BenchmarkResult, baselines: BaselinesResult) -> pd.DataFrame:
    audits = result.main_audits()
    swaps = audits.assign(
        method="Swap tests",
        alarm=audits["first_finding"].notna(),
        points_at_mark=audits["has_mark"] & ((audits["model"] == "twin") | (audits["outcome"] == "right part")),
    )
    others = baselines.table().merge(result.case_table()[["case", "marks", "learnt"]], on="case")
    reports = pd.concat([swaps[others.columns.drop("reported")], others], ignore_index=True)
    return pd.DataFrame(
        {"marks": marks, "model": model, "method": method, "measure": measure}
        | rate(group.loc[group["learnt"] | (model == "twin"), measure])
        for (marks, model, method), group in reports.groupby(["marks", "model", "method"], sort=False)
        for measure in ("points_at_mark", "alarm")
    )
