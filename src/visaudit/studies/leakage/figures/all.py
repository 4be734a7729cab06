"""Draws whichever of the study's results a folder holds."""

from collections.abc import Callable
from pathlib import Path

import pandas as pd

from visaudit.plotting.style import PHOTOS
from visaudit.plotting.tables import markdown_text, write_csv
from visaudit.store.formats import LEAKAGE, TRAJECTORY, VARIANTS, ResultTable, read_result
from visaudit.studies.leakage.figures.probes import draw_cka, draw_emergence, draw_kinds, draw_prevalence
from visaudit.studies.leakage.figures.showcase import draw_examples, draw_prediction
from visaudit.studies.leakage.figures.static import draw_static, draw_trajectory
from visaudit.studies.leakage.figures.usable import draw_detection, draw_head, draw_purity
from visaudit.studies.leakage.figures.variants import draw_interventions, write_variant_tables
from visaudit.studies.leakage.figures.verdict import crossover_sentences

# What one run may draw and the next, into the same folder, may not.
_OPTIONAL = ("label_head", "purity", "3_cka", f"{PHOTOS}/8_prediction")
OPTIONAL_FILES = [f"figures/{name}.{kind}" for name in _OPTIONAL for kind in ("png", "pdf", "csv")]


def _write_known_cases(cases: ResultTable, out: Path) -> None:
    write_csv(out, "soft_scores", cases.table.drop(columns="gain_interval"))


_FROM_TABLES: tuple[tuple[str, Callable[[ResultTable, Path], None], str], ...] = (
    ("probes", draw_emergence, "."),
    ("probes", draw_kinds, "."),
    ("probes", draw_prevalence, "."),
    ("cka", draw_cka, "."),
    ("detection", draw_detection, "."),
    ("soft_scores", _write_known_cases, "."),
    ("examples", draw_examples, PHOTOS),
    ("prediction", draw_prediction, PHOTOS),
)


def report_leakage(results: Path, out: Path) -> str:
    """Returns the findings in plain words."""
    out.mkdir(parents=True, exist_ok=True)
    for name, draw, folder in _FROM_TABLES:
        if (results / f"{name}.parquet").exists() and len((result := read_result(results, name)).table):
            (out / folder).mkdir(exist_ok=True)
            draw(result, out / folder)

    sentences = []
    if (results / "trajectory.json").exists():
        trajectory = TRAJECTORY.read_json(results / "trajectory.json")
        draw_trajectory(trajectory, out)
        sentences = crossover_sentences(trajectory)
    if (results / "leakage.json").exists():
        content = LEAKAGE.read_json(results / "leakage.json")
        draw_static(content, out)
        if content["purity"]:
            draw_purity(content, out)
        if content["head"]:
            draw_head(content, out)
        write_csv(
            out, "skipped_concepts", pd.DataFrame(content["skipped_concepts"].items(), columns=["concept", "why"])
        )
        *findings, subject = content["verdict"]
        sentences = [*findings, *sentences, subject]
        about = filter(None, [content.get("model"), content["source"]])
        page = ["# Leakage", *map(markdown_text, [f"Examined: {'; '.join(about)}.", *sentences])]
        (out / "summary.md").write_text("\n\n".join(page) + "\n", encoding="utf-8")
    return "\n".join(sentences)


def report_variants(results: Path, out: Path) -> None:
    variants = VARIANTS.read_json(results / "variants.json")
    write_variant_tables(variants, out)
    draw_interventions(variants, out)
