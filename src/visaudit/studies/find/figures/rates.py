"""Success rates: by family beside the published ones, by difficulty, and by kind of function."""

import math

import pandas as pd
from matplotlib.axes import Axes

from visaudit.plotting.style import BLUE, CONTROL, GREEN, ORANGE, figure, interval_bars
from visaudit.plotting.tables import write_for_papers
from visaudit.store.atomic import Files
from visaudit.studies.find.method.attempts import ALL, HEADLINE, KIND
from visaudit.studies.find.published import CAVEAT, PUBLISHED, SOURCE
from visaudit.studies.find.result import MEASURES

_COLOURS = {"control": CONTROL, "published": ORANGE}
_MODELS_SHOWN = ("GPT-4", "GPT-3.5")


def draw_success(measures: pd.DataFrame, out: Files) -> None:
    """Plot each family's success rates beside the published ones, and write them as tables for papers."""
    panels = {family: _beside_published(family, rows) for family, rows in measures.groupby("family", sort=False)}
    table = pd.concat([rows.assign(family=family) for family, rows in panels.items()]).drop(columns="colour")
    note = (
        f"Whiskers are 95% intervals over functions. The control has understood nothing. Orange bars are published: "
        f"{SOURCE}, with other neurons, judges and string functions. {CAVEAT} 'Withheld' families are those it lacks."
    )
    columns, lines = min(2, len(panels)), math.ceil(len(panels) / 2)
    size = (5.5 * columns + 1.5, 1.5 + lines * (0.9 + 0.27 * max(map(len, panels.values()))))
    with figure(out, "success", table, title="How often the function is identified", note=note, size=size) as drawing:
        grid = drawing.subplots(lines, columns, squeeze=False).ravel()
        for axes, (family, rows) in zip(grid, panels.items(), strict=False):
            interval_bars(axes, rows, list(rows["colour"]), "{:.2f}")
            axes.set(xlim=(0, 1.15), xticks=[0, 0.25, 0.5, 0.75, 1], xlabel=MEASURES[HEADLINE[str(family)]])
            axes.set_title(str(family).capitalize())
        for axes in grid[len(panels) :]:
            axes.remove()
    shown = table[["family", "of", "n", "value", "low", "high"]].rename(columns={"of": "interpreter", "n": "functions"})
    write_for_papers(out, "success", shown.astype({"functions": "Int64"}).astype(object).fillna(""))
    out["success.md"] += f"\n{CAVEAT}\n".encode()
    out["success.tex"] += f"\\par {CAVEAT}\n".encode()


def _beside_published(family: object, rows: pd.DataFrame) -> pd.DataFrame:
    headline = HEADLINE[str(family)]
    rows = rows[(rows["subset"] == ALL) & (rows["measure"] == headline)]
    ours = rows.assign(
        of=rows["interpreter"] + ", " + rows["source"],
        colour=[_COLOURS.get(name, BLUE) for name in rows["interpreter"]],
    )
    published = [
        {"of": f"{model} {interpreter} (published)", "value": rate, "colour": ORANGE}
        for model in _MODELS_SHOWN
        for (published_family, measure, interpreter), rate in PUBLISHED[model].items()
        if (published_family, measure) == (family, headline)
    ]
    return pd.concat([ours[["of", "n", "value", "low", "high", "colour"]], pd.DataFrame(published)], ignore_index=True)


def draw_subsets(measures: pd.DataFrame, out: Files) -> None:
    """Plot the success rates by difficulty, and by kind of function."""
    by_kind = measures["subset"].str.startswith(KIND)
    note = (
        "Lines are 95% intervals over functions, whose number is in brackets. NMSE divides the squared error by the "
        "function's own square, which a constant guess can pass. The scale-free error divides by its variance."
    )
    for name, title, rows in (
        ("difficulty", "Success by difficulty", measures[~by_kind]),
        ("kinds", "Success by kind of function", measures[by_kind]),
    ):
        headlines = rows["measure"] == rows["family"].map(HEADLINE)
        rows = rows[headlines | ((rows["measure"] == "scale_free_success") & (rows["interpreter"] != "control"))]
        if rows.empty:
            continue
        parts = [part for _, part in rows.groupby("part", sort=False)]
        columns, lines = min(3, len(parts)), math.ceil(len(parts) / 3)
        tallest = [
            max(part["subset"].nunique() for part in parts[3 * line : 3 * line + 3]) + 4 for line in range(lines)
        ]
        size = (max(8, 4.3 * columns), 1.2 + 0.3 * sum(tallest))
        with figure(out, name, rows, title=title, note=note, size=size) as drawing:
            grid = drawing.subplots(lines, columns, squeeze=False, height_ratios=tallest).ravel()
            for axes, part in zip(grid, parts, strict=False):
                _dots(axes, part, sort=name == "kinds")
            for axes in grid[len(parts) :]:
                axes.remove()
            keys = {
                text: mark
                for axes in drawing.axes
                for mark, text in zip(*axes.get_legend_handles_labels(), strict=True)
            }
            drawing.legend(keys.values(), keys, loc="outside upper right", ncols=min(3, len(keys)))


def _dots(axes: Axes, rows: pd.DataFrame, sort: bool) -> None:
    counts = rows.groupby("subset", sort=sort)["n"].max()
    series = list(rows.groupby(["interpreter", "measure"], sort=False))
    interpreters = list(rows["interpreter"].unique())
    for number, ((interpreter, measure), points) in enumerate(series):
        scale_free = measure == "scale_free_success"
        axes.errorbar(
            points["value"],
            counts.index.get_indexer(pd.Index(points["subset"])) + 0.6 * ((number + 0.5) / len(series) - 0.5),
            xerr=[(points["value"] - points["low"]).clip(lower=0), (points["high"] - points["value"]).clip(lower=0)],
            fmt="osD^v"[interpreters.index(interpreter)],
            color=GREEN if scale_free else _COLOURS.get(str(interpreter), BLUE),
            markersize=4,
            linewidth=0.8,
            capsize=0,
            label=f"{interpreter}, scale-free" if scale_free else str(interpreter),
        )
    axes.set_yticks(range(len(counts)), [f"{str(name).removeprefix(KIND)} ({n})" for name, n in counts.items()])
    first = rows.iloc[0]
    axes.set(xlim=(-0.03, 1.03), ylim=(len(counts) - 0.5, -0.5), xlabel=MEASURES[HEADLINE[first["family"]]])
    axes.set_title(f"{first['family'].capitalize()}, {first['source']}")
    axes.grid(axis="x")
