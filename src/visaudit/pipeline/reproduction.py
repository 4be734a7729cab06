"""Brings stages up to date as `dvc repro` does, but spends less time on `dvc.lock`."""

import io
import re
import time
from collections import OrderedDict
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML

from visaudit.errors import InputError
from visaudit.pipeline.repository import Repository
from visaudit.store.atomic import write_file

_SECONDS_BETWEEN_RECORDS = 300
_STATUSES_WITH_A_MESSAGE = ("1", "2", "130")


class StageError(Exception):
    """A stage failed, and has said why itself."""


def reproduce_stages(
    repo: Repository, targets: Sequence[str], wanted: Callable[[str], bool] = lambda stage: True, **options: bool
) -> list[object]:
    """Reproduce the `wanted` stages among the targets and what they need, and return those that ran.

    DVC would rewrite `dvc.lock` after each stage, which takes longer than many stages do. Here it is written only now
    and then. After a kill, the stages that it lacks come back from DVC's run cache.
    """
    from dvc.exceptions import ReproductionError
    from dvc.stage.exceptions import StageCmdFailedError

    unrecorded: list[Any] = []
    recorded_at = time.monotonic()

    def reproduce(stage: Any, **given: Any) -> object:
        nonlocal recorded_at
        if not wanted(stage.name.partition("@")[0]):
            return None
        if time.monotonic() > recorded_at + _SECONDS_BETWEEN_RECORDS:
            _record(repo, unrecorded)
            recorded_at = time.monotonic()
        if ran := stage.reproduce(**given):
            unrecorded.append(stage)
        return ran

    try:
        return repo.reproduce(targets, repro_fn=reproduce, **options)
    except ReproductionError as error:
        if not isinstance(error.__cause__, StageCmdFailedError):
            raise
        if (status := re.findall(r"-?\d+", str(error.__cause__))[-1]) in _STATUSES_WITH_A_MESSAGE:
            raise StageError from error
        raise InputError(
            f"{error}: it was killed (status {status}), perhaps for want of memory. "
            "Finished work is kept; run the command again to go on, with JOBS=1 if memory is short"
        ) from error
    finally:
        if unrecorded:
            with repo.lock:
                _record(repo, unrecorded)


def _record(repo: Repository, stages: list[Any]) -> None:
    """Move the stages from the list into `dvc.lock`. DVC's own writer keeps comments, and is ten times as slow."""
    from dvc.stage.serialize import to_lockfile

    if not stages:
        return
    path, yaml, text = Path(repo.root_dir) / "dvc.lock", YAML(typ="safe"), io.BytesIO()
    yaml.default_flow_style = yaml.representer.sort_base_mapping_type_on_output = False
    yaml.representer.add_representer(OrderedDict, lambda representer, value: representer.represent_dict(value))
    content: dict[str, Any] = yaml.load(path) if path.exists() else {"schema": "2.0", "stages": {}}
    for stage in stages:
        content["stages"].update(to_lockfile(stage))
    yaml.dump(content, text)
    write_file(path, text.getvalue())
    stages.clear()
