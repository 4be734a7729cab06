"""Redraws a finished run's figures and tables, with no model loaded."""

from pathlib import Path

from visaudit.errors import InputError
from visaudit.store.atomic import atomic_entries, require_writable_folder
from visaudit.studies.explain.figures.all import report_explain


def redraw(run: Path, out: Path) -> str:
    require_writable_folder(out)
    results = run / "results" if (run / "results").is_dir() else run
    if not (results / "behaviours.parquet").is_file():
        raise InputError(f"{run} holds no saved study. Give the --out folder of 'visaudit explain run'")
    with atomic_entries(out) as scratch:
        summary = report_explain(results, scratch)
    return f"{summary}\nWritten to {out}"
