"""Draws each study's figures from its saved results, and the page that shows them all."""

from visaudit.pipeline.run import Run
from visaudit.report.explain.all import report_explain
from visaudit.report.index import write_index
from visaudit.report.leakage.all import report_leakage, report_variants
from visaudit.report.reliance.all import report_reliance, report_systems
from visaudit.store.atomic import atomic_folder


def plot_explain(run: Run) -> None:
    with atomic_folder(run.figures / "explain") as out:
        report_explain(run.results / "explain", out)


def plot_leakage(run: Run) -> None:
    with atomic_folder(run.figures / "leakage") as out:
        report_leakage(run.results / "leakage", out)
        report_variants(run.results / "leakage_variants", out)


def plot_reliance(run: Run) -> None:
    with atomic_folder(run.figures / "reliance") as out:
        report_reliance(run.results / "reliance", out)
        report_systems(run.results / "reliance_systems", out)


def figures(run: Run) -> None:
    write_index(run.figures, run.profile)
