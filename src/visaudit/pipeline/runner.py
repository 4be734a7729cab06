"""Drives DVC for the make targets."""

import logging
import os
from collections.abc import Sequence

from visaudit.errors import InputError, first_line
from visaudit.pipeline.guard import NAMED_PROFILE
from visaudit.pipeline.run import Run
from visaudit.pipeline.scenes import scenes_are_pinned
from visaudit.pipeline.sources import Sources

TARGETS = {
    "reproduce": ("figures", "check"),
    "figures": ("figures",),
    "explain": ("plot_explain",),
    "leakage": ("plot_leakage",),
    "reliance": ("plot_reliance",),
}


def reproduce(run: Run, stages: Sequence[str]) -> int:
    """Bring the stages up to date. Returns the exit status of the first that fails, which has said why."""
    sources = Sources.locate(run)
    os.environ.update({"DVC_NO_ANALYTICS": "1", NAMED_PROFILE: run.profile})
    from dvc.exceptions import DvcException
    from dvc.repo import Repo
    from dvc.stage.exceptions import StageCmdFailedError

    for handler in logging.getLogger("dvc").handlers:
        handler.addFilter(_is_news)
    # An unpacked archive or a container image has no git repository.
    config = {"core": {"no_scm": not (run.root / ".git").exists()}}
    try:
        with Repo(str(run.root), config=config) as repo:
            # DVC's run cache would bring back outputs made from another copy of the datasets.
            changed = sources.changed()
            ran = repo.reproduce([f"data@{run.profile}"], force=changed, run_cache=False)
            if changed and sources.uses_scenes() and scenes_are_pinned(run.root):
                repo.commit(str(run.root / "data.dvc"), force=True)
            ran += repo.reproduce([f"{stage}@{run.profile}" for stage in stages])
    except DvcException as error:
        if isinstance(error.__cause__, StageCmdFailedError):
            return 2
        raise InputError(f"DVC stopped: {first_line(error.__cause__ or error)}") from error
    figures = run.figures.relative_to(run.root)
    print(f"Done: see {figures}/" if ran else f"Nothing to do: {figures}/ is up to date.")
    return 0


def _is_news(record: logging.LogRecord) -> bool:
    return not any(phrase in record.getMessage() for phrase in ("didn't change, skipping", "git add", "core.autostage"))
