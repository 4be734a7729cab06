"""The figures of the eight metrics. Each has a row per behaviour, and a column per eraser and kind."""

import textwrap
from dataclasses import dataclass

import pandas as pd
from matplotlib.artist import Artist
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.ticker import PercentFormatter

from visaudit.plotting.style import CONTROL, INK, figure
from visaudit.plotting.tables import write_for_papers
from visaudit.store.atomic import Files
from visaudit.studies.explain.figures import panels
from visaudit.studies.explain.method.explanations import KIND_NAMES
from visaudit.studies.explain.result import ExplainResult
from visaudit.studies.explain.settings import ENUMERATORS, ERASERS
from visaudit.studies.explain.tables import BEHAVIOUR, SEARCH, where, with_plain_words


@dataclass(frozen=True)
class _Metric:
    name: str
    table: str
    title: str
    x_label: str
    y_label: str
    panel: panels.Panel
    note: str
    shares: bool = True
    control: bool = False


_METRICS = (
    _Metric(
        "1_explanations_per_image",
        "counts",
        "Explanations per image",
        "Algorithm",
        "Explanations",
        panels.counts,
        "Mean ± one standard deviation.",
        shares=False,
    ),
    _Metric(
        "2_seconds_per_image",
        "seconds",
        "Search time per image",
        "Algorithm",
        "Seconds",
        panels.seconds,
        "Both kinds together, with proofs and the eraser's set-up. * Cut short by the time limit.",
        shares=False,
    ),
    _Metric(
        "3_individual_coverage",
        "decay",
        "Individual coverage, by rank",
        "Rank of the explanation",
        "Images with it",
        panels.curves("rank", "coverage", control=True, log_x=True),
        "Each behaviour's own figures name the top ten.",
        control=True,
    ),
    _Metric(
        "4_maximum_coverage",
        "cover",
        "Maximum coverage at K",
        "Explanations chosen, K",
        "Images covered",
        panels.curves("k", "coverage", control=True),
        "Chosen by greedy set cover.",
        control=True,
    ),
    _Metric(
        "5_coverage_by_size",
        "by_size",
        "Coverage by size of explanation",
        "Concepts in it",
        "Images with it",
        panels.violins,
        "Violins over distinct explanations: words on the left, random directions on the right. A tick marks the best.",
        control=True,
    ),
    _Metric(
        "6_generalisability",
        "generalisability",
        "Agreement between two halves of the images",
        "Top K of each half",
        "Overlap (IoU)",
        panels.curves("k", "iou", control=False),
        "XpSatEnum saturates each half on its own.",
    ),
    _Metric(
        "7_validity",
        "validity",
        "Validity of explanations",
        "Algorithm",
        "Appearances",
        panels.validity,
        "A concept is valid if it is positive and relevant to the class, or negative and not.",
    ),
    _Metric(
        "8_rcic",
        "rcic",
        "Share of appearances from small explanations (RCIC)",
        "Largest size, K",
        "Appearances",
        panels.curves("k", "share", control=False),
        "",
    ),
)


def draw_metrics(result: ExplainResult, out: Files) -> None:
    """Add a figure and a printable table for each metric that has rows."""
    searches = where(result.tables["searches"], directions="words")
    searched = searches[searches["algorithm"].isin(ENUMERATORS)]
    sources = "; ".join(dict.fromkeys(details["source"] for details in result.classifiers.values()))
    for metric in _METRICS:
        table = result.tables[metric.table]
        table = table if metric.control else where(table, directions="words")
        if table.empty or searched.empty:
            continue
        notes = [metric.note, f"XpEnum and XpSatEnum use the {result.settings.shrink} shrink."]
        if metric.table == "validity":
            table = table.merge(result.tables["behaviours"][[*BEHAVIOUR, "judge"]])
            notes.append(f"Relevance is model-labelled. Judge: {'; '.join(table['judge'].unique())}.")
        if metric.control:
            notes.append("Shares are of the images that each search can explain, which for the control may be few.")
        if metric.table != "seconds" and searched["unfinished"].any():
            notes.append("The time limit cut some searches short.")
        rows = len(searched[BEHAVIOUR].drop_duplicates())
        columns = searched["eraser"].nunique() * (len(KIND_NAMES) if "kind" in table else 1)
        size = (max(8.0, 2.05 * columns + 1.6), 1.85 * rows + 2.3)
        note = " ".join([*filter(None, notes), f"Data: {sources}."])
        with figure(out, metric.name, table, title=metric.title, note=note, size=size) as drawing:
            _draw_grid(drawing, metric, table, searched)
        write_for_papers(out, metric.name, _compact(result, metric, table))


def _draw_grid(drawing: Figure, metric: _Metric, table: pd.DataFrame, searched: pd.DataFrame) -> None:
    behaviours = searched[BEHAVIOUR].drop_duplicates().to_numpy()
    algorithms = list(searched["algorithm"].unique())
    kinds = [{"kind": kind} for kind in KIND_NAMES] if "kind" in table else [{}]
    columns = [{"eraser": eraser} | kind for eraser in searched["eraser"].unique() for kind in kinds]
    main, key = drawing.subfigures(2, 1, squeeze=False, height_ratios=[6 * len(behaviours) + 2, 1])[:, 0]
    grid = main.subplots(len(behaviours), len(columns), sharex=True, sharey=True, squeeze=False)
    for (classifier, behaviour), row in zip(behaviours, grid, strict=True):
        for column, axes in zip(columns, row, strict=True):
            panel_rows = where(table, classifier=classifier, behaviour=behaviour, **column)
            metric.panel(axes, panel_rows, algorithms)
            if where(panel_rows, directions="words").empty:
                notice = axes.text(0.5, 0.5, "none found", transform=axes.transAxes, ha="center", color=INK, size=9)
                notice.set_backgroundcolor("white")
            axes.tick_params(labelsize=9)
            axes.grid(axis="y")
        row[0].set_ylabel(metric.y_label, fontsize=9)
        images = where(searched, classifier=classifier, behaviour=behaviour)["images"].max()
        label = textwrap.fill(f"{classifier}: {behaviour}", 18, max_lines=7) + f"\n({images} images qualify)"
        row[-1].annotate(label, (1.05, 0.5), xycoords="axes fraction", va="center", fontsize=9)
    for column, first, last in zip(columns, grid[0], grid[-1], strict=True):
        first.set_title(
            " ".join([ERASERS[column["eraser"]].title, KIND_NAMES.get(column.get("kind", ""), "")]), fontsize=10
        )
        last.set_xlabel(metric.x_label, fontsize=9)
    if metric.shares:
        grid[0, 0].set_ylim(-0.04, 1.04)
        grid[0, 0].yaxis.set_major_formatter(PercentFormatter(1))
    elif metric.table == "counts":
        grid[0, 0].set_ylim(0, 2 * max(1, (table["mean"] + table["sd"]).max()))
    key.legend(handles=_legend(metric, algorithms), loc="center", ncols=4)


def _legend(metric: _Metric, algorithms: list[str]) -> list[Artist]:
    if metric.table == "validity":
        return [Patch(color=colour, label=label) for label, colour in panels.VALIDITY_LOOKS.values()]
    handles: list[Artist] = [
        Patch(color=panels.ALGORITHM_LOOKS[name][1], label=ENUMERATORS[name]) for name in algorithms
    ]
    label = "Random directions (control)"
    if metric.table == "by_size":
        handles.append(Patch(color=CONTROL, label=label))
    elif metric.control:
        handles.append(Line2D([], [], color=INK, linestyle="--", linewidth=1, label=label))
    return handles


def _compact(result: ExplainResult, metric: _Metric, table: pd.DataFrame) -> pd.DataFrame:
    """Return a table that is short enough to print. The CSV file has every number that the figure draws."""
    keys = [*SEARCH, "kind"]
    if metric.table == "decay":
        top = result.top_to_show()
        return with_plain_words(top[(top["directions"] == "words") | (top["rank"] == 1)])
    if metric.table == "by_size":
        sums = table.assign(total=table["coverage"] * table["explanations"]).groupby([*keys, "size"], sort=False)
        sizes = sums.agg(explanations=("explanations", "sum"), mean=("total", "sum"), best=("coverage", "max"))
        return sizes.assign(mean=sizes["mean"] / sizes["explanations"]).reset_index()
    if "k" in table:
        return table.pivot_table(str(table.columns[-1]), keys, "k", sort=False).add_prefix("K = ").reset_index()
    return table
