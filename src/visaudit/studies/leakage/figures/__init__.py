"""The leakage study's figures and tables, drawn from its results alone."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from visaudit.plotting.style import PHOTOS
from visaudit.plotting.tables import markdown_text, write_csv
from visaudit.store.atomic import Files, below
from visaudit.studies.leakage.figures.probes import draw_cka, draw_emergence, draw_kinds, draw_prevalence
from visaudit.studies.leakage.figures.showcase import draw_examples, draw_prediction
from visaudit.studies.leakage.figures.soft_scores import draw_detection, draw_head, draw_purity
from visaudit.studies.leakage.figures.static import draw_static, draw_trajectory
from visaudit.studies.leakage.figures.variants import draw_interventions, write_variant_tables
from visaudit.studies.leakage.result import LeakageResult, Table, TrajectoryResult, VariantsResult

# One run may draw these and the next not, so a command removes them from its output folder.
_OPTIONAL = ("label_head", "purity", "3_cka", f"{PHOTOS}/8_prediction")
OPTIONAL_FILES = [f"figures/{name}.{kind}" for name in _OPTIONAL for kind in ("png", "pdf", "csv")]


def draw(result: LeakageResult | TrajectoryResult | VariantsResult) -> Files:
    """Return the figures and tables of one result."""
    out: Files = {}
    if isinstance(result, LeakageResult):
        _draw_bottleneck(result, out)
    elif isinstance(result, TrajectoryResult):
        draw_trajectory(result, out)
    else:
        write_variant_tables(result, out)
        draw_interventions(result, out)
    return out


def draw_profile(results: Path) -> Files:
    """Return the content of `figures/PROFILE/leakage/`, given the folder `results/PROFILE/`."""
    folder = results / "leakage"
    bottleneck, trajectory = LeakageResult.load(folder), TrajectoryResult.load(folder)
    out = draw(bottleneck) | draw(trajectory) | draw(VariantsResult.load(results / "leakage_variants"))
    draw_detection(Table.load(folder, "detection"), out)
    tests = Table.load(folder, "soft_scores").frame()
    write_csv(out, "soft_scores", tests.drop(columns=tests.filter(like="_interval").columns))
    return out | _summary_page(bottleneck, trajectory.summary().splitlines())


def _draw_bottleneck(result: LeakageResult, out: Files) -> None:
    measures, source = result.measures, result.origin["source"]
    draw_static(measures, source, out)
    if measures.purity:
        draw_purity(measures.purity, source, out)
    if measures.head:
        draw_head(measures.head, measures.static.ceiling.value, source, out)
    write_csv(out, "skipped_concepts", pd.DataFrame(measures.skipped_concepts.items(), columns=["concept", "why"]))

    photos: Files = {}
    for table, draw_table, files in (
        (result.probes, draw_emergence, out),
        (result.probes, draw_kinds, out),
        (result.probes, draw_prevalence, out),
        (result.cka, draw_cka, out),
        (result.examples, draw_examples, photos),
        (result.prediction, draw_prediction, photos),
    ):
        if table and table.rows:
            draw_table(table, files)
    out |= below(PHOTOS, photos) | _summary_page(result)


def _summary_page(result: LeakageResult, more_findings: Sequence[str] = ()) -> Files:
    *findings, about_file = result.verdict()
    examined = "; ".join(filter(None, [result.origin.get("model"), result.origin["source"]]))
    paragraphs = map(markdown_text, [f"Examined: {examined}.", *findings, *more_findings, about_file])
    return {"summary.md": ("\n\n".join(["# Leakage", *paragraphs]) + "\n").encode()}
