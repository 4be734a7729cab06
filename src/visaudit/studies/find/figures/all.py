"""Draws the benchmark's parts together."""

from collections.abc import Mapping
from pathlib import Path

import pandas as pd

from visaudit.plotting.tables import markdown_text, write_csv
from visaudit.store.formats import FIND_SUMMARY, read_result
from visaudit.studies.find.figures.examples import draw_fits, write_answers
from visaudit.studies.find.figures.rates import draw_subsets, draw_success
from visaudit.studies.find.figures.sentences import part_sentences

# Not every family has these, and an earlier run's must not pass for this one's.
OPTIONAL_FILES = tuple(f"{name}.{form}" for name in ("fits", "kinds") for form in ("png", "pdf", "csv"))
_ABOUT = ("family", "source", "llm", "neuron", "judge")


def report_find(folders: Mapping[str, Path], out: Path) -> None:
    """`summary.csv` has every measure of every part, and `summary.md` the main ones in words."""
    summaries = {name: FIND_SUMMARY.read_json(folder / "summary.json") for name, folder in folders.items()}
    measures = pd.DataFrame(
        {"part": name, **{key: summary[key] for key in _ABOUT}, **row}
        for name, summary in summaries.items()
        for row in summary["measures"]
    )
    write_csv(out, "summary", measures)
    page = ["# FIND"]
    for name, summary in summaries.items():
        page += [f"## {markdown_text(name)}", *map(markdown_text, part_sentences(summary))]
    (out / "summary.md").write_text("\n\n".join(page) + "\n", encoding="utf-8")

    measures = measures.drop(columns=["llm", "neuron", "judge"])
    draw_success(measures, out)
    draw_subsets(measures, out)
    parts = {name: read_result(folder, "functions") for name, folder in folders.items()}
    draw_fits(parts, out)
    write_answers(parts, out)
