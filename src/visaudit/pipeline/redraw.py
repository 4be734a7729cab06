"""Draws from the results that are here, and never starts an experiment."""

from visaudit.pipeline.locks import holding_checkout
from visaudit.pipeline.run import Run
from visaudit.pipeline.stages import STUDIES, stage_function


def redraw(run: Run, figure: str | None) -> None:
    from visaudit.pipeline.stages.figures import redraw_one

    with holding_checkout(run.root):
        if figure:
            print("Redrew", ", ".join(str(file.relative_to(run.root)) for file in redraw_one(run, figure)))
            return
        for stage in (*(f"plot_{study}" for study in STUDIES), "figures"):
            stage_function(stage)(run)


def claims(run: Run) -> None:
    with holding_checkout(run.root):
        stage_function("figures")(run)
