"""Coverage of each behaviour, with its top explanations in words."""

import re
import textwrap
from collections.abc import Sequence
from pathlib import Path

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator, PercentFormatter

from visaudit.report.style import BLUE, CONTROL, INK, ORANGE, figure, write_csv
from visaudit.store.formats import read_result

_BARS = 8
_KINDS = {
    "axp": ("Abductive", "enough to keep it", BLUE, "o"),
    "cxp": ("Contrastive", "erased, change it", ORANGE, "s"),
}
_RULE_COLUMNS = [
    "classifier",
    "behaviour",
    "search",
    "directions",
    "kind",
    "rank",
    "positive",
    "negative",
    "coverage",
]


def report_explain(results: Path, out: Path) -> None:
    for name in ("alignment", "behaviours"):
        write_csv(out, name, read_result(results, name).table)
    searches, details = read_result(results, "searches")
    if searches.empty:
        return
    write_csv(out, "searches", searches.drop(columns="seconds"))
    rules = read_result(results, "rules").table.reindex(columns=_RULE_COLUMNS)
    cover = read_result(results, "cover").table
    for (classifier, behaviour), runs in searches.groupby(["classifier", "behaviour"], sort=False):
        own_rules, own_cover = (
            t[(t["classifier"] == classifier) & (t["behaviour"] == behaviour)] for t in (rules, cover)
        )
        name = re.sub(r"\W+", "_", f"coverage {classifier} {behaviour}".lower()).strip("_")
        title = f"What explains the '{classifier}' classifier on: {behaviour}"
        _draw(out, name, title, details[str(classifier)]["source"], runs, own_rules, own_cover)


def _draw(
    out: Path,
    name: str,
    title: str,
    source: str,
    runs: pd.DataFrame,
    rules: pd.DataFrame,
    cover: pd.DataFrame,
) -> None:
    first = {directions: runs[runs["directions"] == directions].iloc[0] for directions in ("words", "random")}
    images = first["words"]["images"]
    note = (
        f"{images} images, {first['words']['concepts']} concepts. +word: the image leans towards it; −word: away from it. "
        f"Erasing every concept changes the prediction of {images - first['words']['skipped']} images with words, and of "
        f"{images - first['random']['skipped']} with random directions; the rest count as not covered. Data: {source}."
    )
    searches = list(runs["search"].unique())
    size = (13.0, 3.1 * len(searches) + 1.3)
    with figure(out, name, _numbers(rules, cover), title=title, note=note, size=size) as drawing:
        rows = drawing.subplots(len(searches), 3, squeeze=False)
        for search, (*bar_axes, curve_axes) in zip(searches, rows, strict=True):
            for kind, axes in zip(_KINDS, bar_axes, strict=True):
                _draw_rules(axes, rules[(rules["search"] == search) & (rules["kind"] == kind)], kind, search)
            _draw_cover(curve_axes, cover[cover["search"] == search], search)
        handles = [
            Line2D([], [], color=colour, marker=marker, label=label) for label, _, colour, marker in _KINDS.values()
        ]
        handles.append(Line2D([], [], color=CONTROL, linestyle="--", label="Random directions (control)"))
        drawing.legend(handles=handles, loc="outside right center")


def _numbers(rules: pd.DataFrame, cover: pd.DataFrame) -> pd.DataFrame:
    worded = rules.assign(positive=rules["positive"].map("; ".join), negative=rules["negative"].map("; ".join))
    best = cover.rename(columns={"k": "rank", "coverage": "best_cover"})
    return best.merge(worded, how="left")[[*_RULE_COLUMNS, "best_cover"]]


def _draw_rules(axes: Axes, rules: pd.DataFrame, kind: str, search: str) -> None:
    label, _, colour, _ = _KINDS[kind]
    words, random = (rules[rules["directions"] == directions].head(_BARS) for directions in ("words", "random"))
    axes.barh(range(len(words)), words["coverage"], color=colour, height=0.7)
    axes.set_yticks(range(len(words)), list(map(_in_words, words["positive"], words["negative"])), fontsize=9)
    axes.axvline(random["coverage"].max() if len(random) else 0, color=INK, alpha=0.6, linestyle="--", clip_on=False)
    if words.empty:
        axes.text(0.5, 0.5, "none found", transform=axes.transAxes, ha="center", color=INK)
    axes.set(xlim=(0, 1), ylim=(_BARS - 0.4, -0.6), xlabel="Images with this explanation")
    axes.set_title(f"{label}\n{search.split(',')[0]}")
    axes.xaxis.set_major_formatter(PercentFormatter(1))
    axes.grid(axis="x")


def _in_words(positive: Sequence[str], negative: Sequence[str]) -> str:
    words = [f"+{word}" for word in positive] + [f"−{word}" for word in negative]
    shown = words[:3] + ([f"and {len(words) - 3} more"] if len(words) > 3 else [])
    return textwrap.fill(" ".join(shown), 32)


def _draw_cover(axes: Axes, cover: pd.DataFrame, search: str) -> None:
    for (directions, kind), curve in cover.groupby(["directions", "kind"]):
        _, _, colour, marker = _KINDS[str(kind)]
        look = (
            {"color": colour} if directions == "words" else {"color": CONTROL, "linestyle": "--", "fillstyle": "none"}
        )
        axes.plot(curve["k"], curve["coverage"], marker=marker, markersize=4, **look)  # type: ignore[arg-type]
    axes.set(ylim=(-0.03, 1.03), xlabel="Explanations chosen, K", ylabel="Images covered")
    axes.set_title(f"Best K together\n{search.split(',')[0]}")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.grid(axis="y")
