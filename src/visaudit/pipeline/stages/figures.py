"""Draws each study's figures from its saved results, and the page that shows them all."""

from collections.abc import Callable
from pathlib import Path

from visaudit.pipeline.run import Run
from visaudit.report.explain.all import report_explain
from visaudit.report.index import write_index
from visaudit.report.leakage import report_leakage
from visaudit.report.reliance.all import report_reliance, report_systems
from visaudit.store.atomic import atomic_folder


def plot_explain(run: Run) -> None:
    _plot(run, "explain", report_explain)


def plot_leakage(run: Run) -> None:
    _plot(run, "leakage", report_leakage)


def plot_reliance(run: Run) -> None:
    with atomic_folder(run.figures / "reliance") as out:
        report_reliance(run.results / "reliance", out)
        report_systems(run.results / "reliance_systems", out)


def figures(run: Run) -> None:
    write_index(run.figures, run.profile)


def _plot(run: Run, study: str, report: Callable[[Path, Path], object]) -> None:
    with atomic_folder(run.figures / study) as out:
        report(run.results / study, out)
