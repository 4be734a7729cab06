"""Opens the checkout with DVC, and turns DVC's failures into one line."""

import logging
import os
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from visaudit.errors import InputError, first_line
from visaudit.pipeline.guard import NAMED_PROFILE, holding_checkout
from visaudit.pipeline.run import Run
from visaudit.store.atomic import remove_scratch

Repository = Any
_CHATTER = ("didn't change, skipping", "git add", "core.autostage", "' is empty.")


@contextmanager
def open_repository(run: Run) -> Iterator[Repository]:
    """Lock the checkout, clear what killed runs left behind, and yield DVC's repository."""
    with holding_checkout(run.root), connect(run) as repo:
        _require_whole_lock_file(run, repo)
        for folder in (run.results, run.figures):
            remove_scratch(folder)
        yield repo


@contextmanager
def connect(run: Run, wait: bool = False) -> Iterator[Repository]:
    """Yield DVC's repository. With `wait`, it waits for as long as another process holds DVC's lock."""
    os.environ.update({"DVC_NO_ANALYTICS": "1", NAMED_PROFILE: run.profile})
    # An S3 client with no key would otherwise ask the cloud's metadata server for one.
    os.environ.setdefault("AWS_EC2_METADATA_DISABLED", "true")
    from dvc.exceptions import DvcException
    from dvc.repo import Repo

    for handler in logging.getLogger("dvc").handlers:
        handler.addFilter(lambda record: not any(phrase in record.getMessage() for phrase in _CHATTER))
    # An unpacked archive or a container image has no git repository.
    config = {"core": {"no_scm": not (run.root / ".git").exists()}}
    try:
        with Repo(str(run.root), config=config, _wait_for_lock=wait) as repo:
            yield repo
    except (DvcException, sqlite3.Error) as error:
        cause = error.__cause__ or error
        advice = ". Check the free space, and run this again" if isinstance(cause, OSError | sqlite3.Error) else ""
        raise InputError(f"DVC stopped: {first_line(cause)}{advice}") from error


def _require_whole_lock_file(run: Run, repo: Repository) -> None:
    """Refuse a damaged `dvc.lock`. `dvc repro` rewrites it in place, so a kill or a full disk can cut it short."""
    from dvc.dvcfile import Lockfile
    from dvc.exceptions import DvcException

    path = run.root / "dvc.lock"
    try:
        whole = not path.exists() or bool(Lockfile(repo, str(path)).load())
    except DvcException:
        whole = False
    if not whole:
        raise InputError(
            "dvc.lock is damaged. Restore it with 'git checkout dvc.lock', or delete it: "
            "finished stages come back from the cache"
        )
