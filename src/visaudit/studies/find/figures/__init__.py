"""The figures and tables of FIND, drawn from saved results."""

from collections.abc import Mapping
from pathlib import Path

import pandas as pd

from visaudit.plotting.tables import markdown_text, write_csv
from visaudit.store.atomic import Files
from visaudit.studies.find.figures.examples import draw_fits, write_answers
from visaudit.studies.find.figures.rates import draw_subsets, draw_success
from visaudit.studies.find.result import FindResult

# Not every family has these, and an earlier run's must not pass for this one's.
OPTIONAL_FILES = tuple(f"{name}.{form}" for name in ("fits", "kinds") for form in ("png", "pdf", "csv"))
_DETAILS = ("family", "source", "llm", "neuron", "judge")


def draw(result: FindResult) -> Files:
    """Draw the figures and tables of one part of the benchmark."""
    return _draw_parts({f"{result.source} {result.family}": result})


def draw_profile(results: Path) -> Files:
    """Draw all the parts in a profile's results together."""
    return _draw_parts({folder.name: FindResult.load(folder) for folder in sorted((results / "find").iterdir())})


def _draw_parts(parts: Mapping[str, FindResult]) -> Files:
    """Draw the charts, with every measure of every part in `summary.csv` and the main ones in `summary.md`."""
    out: Files = {}
    measures = pd.DataFrame(
        {"part": name, **{key: getattr(result, key) for key in _DETAILS}, **measure._asdict()}
        for name, result in parts.items()
        for measure in result.measures
    )
    write_csv(out, "summary", measures)
    page = ["# FIND"]
    for name, result in parts.items():
        page += [f"## {markdown_text(name)}", *map(markdown_text, result.summary().splitlines())]
    out["summary.md"] = ("\n\n".join(page) + "\n").encode()

    measures = measures.drop(columns=["llm", "neuron", "judge"])
    draw_success(measures, out)
    draw_subsets(measures, out)
    draw_fits(parts, out)
    write_answers(parts, out)
    return out
