"""Runs the within-class audit, B2T's score, Domino and cleanlab's check on the benchmark's models."""

from functools import partial

from visaudit.models.lazy_encoder import LazyEncoder
from visaudit.pipeline.run import Run
from visaudit.pipeline.stages.shortcuts import ShortcutsParams
from visaudit.pipeline.tasks import CachedTask, run_tasks
from visaudit.studies.shortcuts.benchmark.result import BaselinesResult


def shortcuts_baselines(run: Run) -> None:
    """Join the tasks' reports into one result."""
    folders = run_tasks(run, "shortcuts_baselines", shortcuts_baselines_tasks(run)).values()
    with run.output("shortcuts_baselines") as out:
        BaselinesResult([report for folder in folders for report in BaselinesResult.load(folder).reports]).save(out)


def shortcuts_baselines_tasks(run: Run) -> list[CachedTask]:
    """Return a task for each case, or none if the profile has no baselines."""
    if (settings := run.params.section(ShortcutsParams).baselines) is None:
        return []
    # These import torch, which a profile without baselines need not wait for.
    from visaudit.pipeline.stages.shortcuts.comparison import compare
    from visaudit.pipeline.stages.shortcuts.stored import StoredCases

    stored, size = StoredCases(run), settings.encoder_size or run.params.encoder.image_size
    encoder = LazyEncoder(run.params.encoder.model, size)
    return [
        CachedTask(
            case.name,
            [*stored.decided_by(case), run.params.encoder.model, size],
            [*stored.sources(case), stored.folder(case)],
            partial(compare, stored, case, encoder),
        )
        for case in stored.cases
    ]
