"""Coverage of each behaviour, with its top explanations in words."""

import re
from collections.abc import Sequence
from pathlib import Path

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator, PercentFormatter

from visaudit.report.style import BLUE, CONTROL, INK, ORANGE, figure, write_csv
from visaudit.store.formats import read_result

_BARS = 8
_LABEL_WIDTH = 26
_KINDS = {
    "axp": ("Abductive: enough to keep the prediction", BLUE, "o"),
    "cxp": ("Contrastive: erasing it changes the prediction", ORANGE, "s"),
}
_RULE_COLUMNS = ["classifier", "behaviour", "search", "directions", "kind", "rank", "positive", "negative", "coverage"]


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
        own_rules, own_cover = (_where(table, classifier=classifier, behaviour=behaviour) for table in (rules, cover))
        name = re.sub(r"\W+", "_", f"coverage {classifier} {behaviour}".lower()).strip("_")
        title = f"Explanations of the '{classifier}' classifier. Images: {behaviour}"
        note = f"{_note(runs)} Data: {details[str(classifier)]['source']}."
        _draw(out, name, title, note, own_rules, own_cover)


def _where(table: pd.DataFrame, **values: object) -> pd.DataFrame:
    return table[(table[list(values)] == list(values.values())).all(axis=1)]


def _note(runs: pd.DataFrame) -> str:
    words, random = (_where(runs, directions=directions).iloc[0] for directions in ("words", "random"))
    images = words["images"]
    return (
        f"{images} images, {words['concepts']} concepts. +word: the image leans towards it; −word: away from it. "
        f"Erasing every concept changes the prediction for {images - words['skipped']} images with words and for "
        f"{images - random['skipped']} with random directions; the rest have no explanation and count as not covered."
    )


def _draw(out: Path, name: str, title: str, note: str, rules: pd.DataFrame, cover: pd.DataFrame) -> None:
    searches = list(cover["search"].unique())
    size = (12.0, 3.3 * len(searches) + 1.4)
    with figure(out, name, _numbers(rules, cover), title=title, note=note, size=size) as drawing:
        heights = [10] * len(searches) + [1]
        *rows, key = drawing.subfigures(len(heights), 1, squeeze=False, height_ratios=heights)[:, 0]
        for search, row in zip(searches, rows, strict=True):
            row.suptitle(search, x=0.01, ha="left", fontsize=10.5, fontweight="bold", color=INK)
            *bar_axes, curve_axes = row.subplots(1, 3)
            for kind, axes in zip(_KINDS, bar_axes, strict=True):
                _draw_rules(axes, _where(rules, search=search, kind=kind), kind)
            _draw_cover(curve_axes, _where(cover, search=search))
        handles = [Line2D([], [], color=colour, marker=marker, label=text) for text, colour, marker in _KINDS.values()]
        handles.append(Line2D([], [], color=CONTROL, linestyle="--", label="Best of random directions (control)"))
        key.legend(handles=handles, loc="center", ncols=3)


def _numbers(rules: pd.DataFrame, cover: pd.DataFrame) -> pd.DataFrame:
    best = cover.rename(columns={"k": "rank", "coverage": "best_cover"})
    if not rules.empty:
        worded = rules.assign(positive=rules["positive"].map("; ".join), negative=rules["negative"].map("; ".join))
        best = best.merge(worded, how="left")
    return best.reindex(columns=[*_RULE_COLUMNS, "best_cover"])


def _draw_rules(axes: Axes, rules: pd.DataFrame, kind: str) -> None:
    text, colour, _ = _KINDS[kind]
    words, random = (_where(rules, directions=directions).head(_BARS) for directions in ("words", "random"))
    axes.barh(range(len(words)), words["coverage"], color=colour, height=0.7)
    axes.set_yticks(range(len(words)), list(map(_in_words, words["positive"], words["negative"])), fontsize=9)
    best_random = random["coverage"].max() if len(random) else 0
    axes.axvline(best_random, color=CONTROL, linestyle="--", linewidth=1.8, clip_on=False, zorder=3)
    if words.empty:
        axes.text(0.5, 0.5, "none found", transform=axes.transAxes, ha="center", color=INK)
    axes.set(xlim=(0, 1), ylim=(_BARS - 0.4, -0.6), xlabel="Images with this explanation")
    axes.set_title(f"Commonest {text.split(':')[0].lower()}")
    axes.xaxis.set_major_locator(MaxNLocator(4, steps=[2.5]))
    axes.xaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    axes.grid(axis="x")


def _in_words(positive: Sequence[str], negative: Sequence[str]) -> str:
    """One line, cut short if need be. The CSV has every word."""
    words = [f"+{word}" for word in positive] + [f"−{word}" for word in negative]
    shown = len(words)
    while shown > 1 and len(" ".join(words[:shown])) > _LABEL_WIDTH - (9 if shown < len(words) else 0):
        shown -= 1
    return " ".join(words[:shown]) + (f", {len(words) - shown} more" if shown < len(words) else "")


def _draw_cover(axes: Axes, cover: pd.DataFrame) -> None:
    for (directions, kind), curve in cover.groupby(["directions", "kind"]):
        _, colour, marker = _KINDS[str(kind)]
        colour, line = (colour, "-") if directions == "words" else (CONTROL, "--")
        # Hollow squares around dots, so that both kinds show where their curves coincide.
        size, fill = (3.5, colour) if kind == "axp" else (7, "none")
        axes.plot(curve["k"], curve["coverage"], line + marker, color=colour, ms=size, mfc=fill, zorder=10 - size)
    axes.set(ylim=(-0.04, 1.04), xlabel="Explanations chosen, K", ylabel="Images covered")
    axes.set_title("Best K together")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.grid(axis="y")
