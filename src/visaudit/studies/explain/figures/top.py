"""The figures of each behaviour's commonest explanations in words, and of their coverage together."""

import re
from collections.abc import Iterable

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator, PercentFormatter

from visaudit.plotting.style import BLUE, CONTROL, INK, ORANGE, figure
from visaudit.store.atomic import Files
from visaudit.studies.explain.method.explanations import KIND_NAMES
from visaudit.studies.explain.result import ExplainResult
from visaudit.studies.explain.settings import ENUMERATORS, ERASERS
from visaudit.studies.explain.summary import signed_words
from visaudit.studies.explain.tables import BEHAVIOUR, where, with_plain_words

_BARS = 10
_LOOKS = {
    "axp": ("Abductive: enough to keep the prediction", BLUE, "o"),
    "cxp": ("Contrastive: erasing it changes the prediction", ORANGE, "s"),
}


def draw_top_explanations(result: ExplainResult, out: Files) -> None:
    """Add a figure for each behaviour and eraser."""
    top, cover, searches = result.top_to_show(), result.tables["cover"], result.tables["searches"]
    names: set[str] = set()
    for classifier, behaviour, eraser in (
        where(cover, directions="words")[[*BEHAVIOUR, "eraser"]].drop_duplicates().values
    ):
        key = {"classifier": classifier, "behaviour": behaviour, "eraser": eraser}
        name = re.sub(r"[\W_]+", "_", f"coverage {classifier} {behaviour}".lower())[:120].strip("_") + f"_{eraser}"
        names.add(name := f"{name}_{len(names)}" if name in names else name)
        title = f"{classifier}: {behaviour}. Explanations under {ERASERS[eraser].title}"
        note = f"{_note(where(searches, **key))} Data: {result.classifiers[classifier]['source']}."
        note += " Only explanations that beat random directions on held-out images are named." * result.rules_tested
        _draw(out, name, title, note, where(top, **key), where(cover, **key))


def _note(searches: pd.DataFrame) -> str:
    words, random = (where(searches, directions=directions) for directions in ("words", "random"))
    control = random["explained"].max() if len(random) else 0
    partial = " The time limit cut a search short." if searches["unfinished"].any() else ""
    return (
        f"{words['concepts'].max()} concepts. +word: the image leans towards it; −word: away from it. Shares are of "
        f"the {words['explained'].max()} images that this eraser can explain with words, or of the {control} "
        f"that it can with random directions.{partial}"
    )


def _draw(out: Files, name: str, title: str, note: str, top: pd.DataFrame, cover: pd.DataFrame) -> None:
    algorithms = list(cover["algorithm"].unique())
    numbers = cover.rename(columns={"k": "rank", "coverage": "best_together"})
    if not top.empty:
        numbers = numbers.merge(with_plain_words(top), how="left")
    size = (13.0, 3.2 * len(algorithms) + 1.4)
    with figure(out, name, numbers.drop(columns=[*BEHAVIOUR, "eraser"]), title=title, note=note, size=size) as drawing:
        heights = [10] * len(algorithms) + [1]
        *rows, key = drawing.subfigures(len(heights), 1, squeeze=False, height_ratios=heights)[:, 0]
        for algorithm, row in zip(algorithms, rows, strict=True):
            row.suptitle(ENUMERATORS[algorithm], x=0.01, ha="left", fontsize=10.5, fontweight="bold", color=INK)
            *bar_axes, curve_axes = row.subplots(1, 3)
            for kind, axes in zip(_LOOKS, bar_axes, strict=True):
                control = where(cover, algorithm=algorithm, kind=kind, directions="random", k=1)["coverage"]
                _draw_bars(axes, where(top, algorithm=algorithm, kind=kind, directions="words"), control, kind)
            _draw_cover(curve_axes, where(cover, algorithm=algorithm))
        handles = [Line2D([], [], color=colour, marker=marker, label=text) for text, colour, marker in _LOOKS.values()]
        handles.append(Line2D([], [], color=CONTROL, linestyle="--", label="Best of random directions (control)"))
        key.legend(handles=handles, loc="center", ncols=3)


def _draw_bars(axes: Axes, words: pd.DataFrame, control: Iterable[float], kind: str) -> None:
    labels = [signed_words(*pair, width=33) for pair in zip(words["positive"], words["negative"], strict=True)]
    axes.barh(range(len(words)), words["coverage"], color=_LOOKS[kind][1], height=0.7)
    axes.set_yticks(range(len(words)), labels, fontsize=9)
    for best_random in control:  # None if the control explained no image.
        axes.axvline(best_random, color=CONTROL, linestyle="--", linewidth=1.8, clip_on=False, zorder=3)
    if words.empty:
        axes.text(0.5, 0.5, "none found", transform=axes.transAxes, ha="center", color=INK)
    axes.set(
        xlim=(0, 1), ylim=(_BARS - 0.4, -0.6), xticks=[0, 0.25, 0.5, 0.75, 1], xlabel="Images with this explanation"
    )
    axes.set_title(f"Commonest {KIND_NAMES[kind]}")
    axes.xaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    axes.grid(axis="x")


def _draw_cover(axes: Axes, cover: pd.DataFrame) -> None:
    for (directions, kind), curve in cover.groupby(["directions", "kind"]):
        _, colour, marker = _LOOKS[str(kind)]
        colour, line = (colour, "-") if directions == "words" else (CONTROL, "--")
        # Hollow squares around dots, so that both kinds show where their curves coincide.
        size, fill = (3.5, colour) if kind == "axp" else (7, "none")
        axes.plot(curve["k"], curve["coverage"], line + marker, color=colour, ms=size, mfc=fill, zorder=10 - size)
    axes.set(ylim=(-0.04, 1.04), xlabel="Explanations chosen, K", ylabel="Images covered")
    axes.set_title("Best K together")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.grid(axis="y")
