"""Everything that is drawn from the explanation study's saved results."""

from pathlib import Path

import pandas as pd

from visaudit.plotting.tables import write_csv, write_for_papers
from visaudit.studies.explain.figures.metrics import draw_metrics
from visaudit.studies.explain.figures.saved import Saved, where, with_plain_words
from visaudit.studies.explain.figures.summary import against_random, summarise
from visaudit.studies.explain.figures.top import draw_top_explanations


def report_explain(results: Path, out: Path) -> str:
    """Returns the summary, which is also written as `summary.md`."""
    saved = Saved.open(results)
    out.mkdir(parents=True, exist_ok=True)
    tables = {name: saved.table(name) for name in ("alignment", "behaviours", "searches", "rules")}
    comparisons = pd.DataFrame(columns=["classifier", "behaviour"])
    if not saved.table("cover").empty:
        tables["against_random"] = comparisons = against_random(saved)
        draw_top_explanations(saved, out)
        draw_metrics(saved, out)
    if not (sizes := where(saved.table("sizes"), directions="words").drop(columns="directions")).empty:
        tables["sizes"] = sizes
        shrunk = sizes[sizes["algorithm"].isin(["xpenum", "xpsatenum"]) & (sizes["explanations"] > 0)]
        reducible = shrunk.drop(columns=["smallest", "median", "largest"])
        tables["reducible"] = reducible.assign(share_reducible=shrunk["reducible"] / shrunk["explanations"])
    for name, table in tables.items():
        if not table.empty:
            write_csv(out, name, with_plain_words(table))
            if name in ("alignment", "reducible"):
                write_for_papers(out, name, table)
    summary = summarise(saved, comparisons)
    (out / "summary.md").write_text(summary, encoding="utf-8")
    return summary
