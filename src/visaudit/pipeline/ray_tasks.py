"""Runs cells on a Ray cluster whose nodes share the checkout. Only names travel; results go through the files."""

import os
from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Any

from visaudit.errors import InputError, first_line, missing_extra
from visaudit.pipeline.run import Run
from visaudit.pipeline.stages import stage_function
from visaudit.pipeline.tasks import CachedTask, cell_folders, finish, is_finished

_RETRIES = 3


def finish_on_ray(address: str, run: Run, stage: str, folders: Sequence[Path]) -> Iterator[Path]:
    os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
    try:
        import ray
    except ImportError as error:
        raise missing_extra("RAY=", "ray", "ray") from error
    # "local" would start a cluster, whose dashboard asks cloud metadata servers where it is.
    if address != "auto" and ":" not in address:
        raise InputError(f"RAY={address} names no cluster. Start one, and give auto or its HOST:PORT")
    try:
        ray.init(address=address, logging_level="error")
    except (ConnectionError, ValueError, RuntimeError) as error:
        raise InputError(f"cannot reach Ray at {address} ({first_line(error)}). Start it, or leave RAY out") from error
    try:
        wanted = cell_resources([node["Resources"] for node in ray.nodes() if node["Alive"]])
        task = ray.remote(max_retries=_RETRIES, **wanted)(_finish_here)
        waiting = {task.remote(str(run.root), run.profile, stage, folder.name): folder for folder in folders}
        while waiting:
            (done,), _ = ray.wait(list(waiting))
            folder = waiting.pop(done)
            try:
                ray.get(done)
            except ray.exceptions.RayTaskError as error:
                if isinstance(error.cause, InputError | OSError):
                    raise error.cause from None
                raise
            except ray.exceptions.RayError as error:
                raise InputError(
                    f"Ray lost the cell {folder.name} ({first_line(error)}). Finished cells are kept: run this again"
                ) from error
            if not is_finished(folder):
                raise InputError(f"a Ray node wrote {folder}, but it is not here. Put the checkout on a shared disk")
            yield folder
    finally:
        ray.shutdown()


def cell_resources(nodes: Sequence[Mapping[str, float]]) -> dict[str, Any]:
    """One GPU and its share of the cores; or without GPUs, a whole node, as a run in one process has."""
    working = [node for node in nodes if node.get("CPU")]
    gpus = _setting("VISAUDIT_CELL_GPUS", 1 if any(node.get("GPU") for node in working) else 0)
    fitting = [node for node in working if node.get("GPU", 0) >= gpus]
    shares = [node["CPU"] * gpus // node["GPU"] if gpus else node["CPU"] for node in fitting]
    cpus = _setting("VISAUDIT_CELL_CPUS", max(1, min(shares, default=1)))
    if not any(node["CPU"] >= cpus for node in fitting):
        raise InputError(
            f"no Ray node has {gpus:g} GPUs and {cpus:g} CPUs for a cell. "
            "Add one, or lower VISAUDIT_CELL_GPUS or VISAUDIT_CELL_CPUS"
        )
    return {"num_cpus": cpus, "num_gpus": gpus}


def _setting(variable: str, default: float) -> float:
    text = os.environ.get(variable) or str(default)
    if not text.replace(".", "", 1).isdecimal():
        raise InputError(f"{variable} is '{text}'. Set it to a number")
    return float(text)


def _finish_here(root: str, profile: str, stage: str, name: str) -> None:
    if not (Path(root) / "dvc.yaml").is_file():
        raise InputError(f"a Ray node has no checkout at {root}. Put it on a disk that every node mounts there")
    os.chdir(root)
    found = [(folder, cell) for folder, cell in _cells(root, profile, stage).items() if folder.name == name]
    if not found:
        raise InputError(f"a Ray node sees other code, parameters or inputs for {name}. Change none during a run")
    ((folder, cell),) = found
    if not is_finished(folder):  # A worker can die between storing a cell and saying so.
        finish(cell, folder)


@cache
def _cells(root: str, profile: str, stage: str) -> dict[Path, CachedTask]:
    """Kept for the worker's life, with whatever models the cells have loaded."""
    run = Run.open(Path(root), profile)
    return cell_folders(run, stage, stage_function(stage, "_tasks")(run))
