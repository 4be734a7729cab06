"""The explanation study's figures, tables and summary page."""

from pathlib import Path

import pandas as pd

from visaudit.plotting.tables import markdown_table, markdown_text, write_csv, write_for_papers
from visaudit.store.atomic import Files
from visaudit.studies.explain.figures.metrics import draw_metrics
from visaudit.studies.explain.figures.top import draw_top_explanations
from visaudit.studies.explain.result import ExplainResult
from visaudit.studies.explain.summary import Block, Heading, study_summary
from visaudit.studies.explain.tables import where, with_plain_words


def draw(result: ExplainResult) -> Files:
    """Return the figure of each metric and of each behaviour, the tables and `summary.md`."""
    out: Files = {}
    if not result.tables["cover"].empty:
        draw_top_explanations(result, out)
        draw_metrics(result, out)
    tables = {name: result.tables[name] for name in ("alignment", "behaviours", "searches", "rules", "against_random")}
    if not (sizes := where(result.tables["sizes"], directions="words").drop(columns="directions")).empty:
        tables["sizes"] = sizes
        shrunk = sizes[sizes["algorithm"].isin(["xpenum", "xpsatenum"]) & (sizes["explanations"] > 0)]
        reducible = shrunk.drop(columns=["smallest", "median", "largest"])
        tables["reducible"] = reducible.assign(share_reducible=shrunk["reducible"] / shrunk["explanations"])
    for name, table in tables.items():
        if not table.empty:
            write_csv(out, name, with_plain_words(table))
            if name in ("alignment", "reducible"):
                write_for_papers(out, name, table)
    blocks = map(_markdown, study_summary(result.tables, result.classifiers))
    out["summary.md"] = ("\n\n".join(["# Explanations", *blocks]) + "\n").encode()
    return out


def draw_profile(results: Path) -> Files:
    """Return the study's figures for a profile, given that profile's folder of results."""
    return draw(ExplainResult.load(results / "explain"))


def _markdown(block: Block) -> str:
    if isinstance(block, pd.DataFrame):
        return markdown_table(block)
    text = markdown_text(block.text)
    if isinstance(block, Heading):
        return f"## {text}"
    return text.replace(block.stressed, f"**{block.stressed}**", 1) if block.stressed else text
