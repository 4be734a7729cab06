"""Judges the published claims, and writes the page that shows everything. Both come from the figures' tables alone."""

from visaudit.errors import InputError
from visaudit.pipeline.figure_index import write_index
from visaudit.pipeline.ledger import write_ledger
from visaudit.pipeline.run import Run
from visaudit.store.atomic import atomic_entries


def figures(run: Run) -> None:
    if not any(run.figures.glob("*/*.csv")):
        raise InputError(f"the {run.profile} profile has no figures yet. Run 'make figures PROFILE={run.profile}'")
    with atomic_entries(run.figures) as out:
        tally = write_ledger(run.figures, run.profile, out)
        write_index(run.figures, run.profile, tally, out)
    print(f"{tally} See {run.figures.relative_to(run.root)}/claims.md")
