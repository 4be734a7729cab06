"""Runs several studies at once, in processes that share DVC's repository. One process runs one stage at a time."""

import os
import subprocess
from collections.abc import Collection
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil

from visaudit.cores import cores
from visaudit.errors import InputError
from visaudit.pipeline.graph import Graph
from visaudit.pipeline.guard import holding
from visaudit.pipeline.repository import connect
from visaudit.pipeline.reproduction import StageError, reproduce_stages
from visaudit.pipeline.run import Run
from visaudit.pipeline.study import studies

_BYTES_FOR_A_JOB = 4e9
_GO_ON = ".go_on"  # The jobs start stages for as long as this file lies among the claims.


def job_count(run: Run) -> int:
    """Return `VISAUDIT_JOBS`, or else as many jobs as the profile, the cores and the free memory allow."""
    if given := os.environ.get("VISAUDIT_JOBS"):
        if not given.isdecimal() or not int(given):
            raise InputError(f"JOBS must be a whole number from 1, not '{given}'")
        return int(given)
    if os.environ.get("VISAUDIT_RAY"):
        return 1
    threads = os.environ.get("OMP_NUM_THREADS", "")
    by_cores = cores() // max(1, int(threads) if threads.isdecimal() else 1)
    return max(1, min(run.params.jobs, by_cores, int(psutil.virtual_memory().available / _BYTES_FOR_A_JOB)))


def independent_groups(graph: Graph) -> dict[str, str]:
    """Return, for each stage of a study, the name of a group that reads nothing of another group's."""
    groups: dict[str, str] = {}
    for study in studies():
        stages = set(graph.upstream(f"plot_{study}")) - {"data"}
        joined = {groups[stage] for stage in stages & groups.keys()}
        groups |= dict.fromkeys(stages | {stage for stage, group in groups.items() if group in joined}, study)
    return groups


def run_jobs(graph: Graph, stale: Collection[str], jobs: int) -> bool:
    """Bring the studies up to date side by side, and return True. Return False if there is work for one job alone."""
    groups, run = independent_groups(graph), graph.run
    jobs = min(jobs, len({groups[stage] for stage in stale if stage in groups}))
    if jobs < 2:
        return False
    environment = {"OMP_NUM_THREADS": str(max(1, cores() // jobs))} | os.environ
    with TemporaryDirectory() as claims, ExitStack() as started:
        Path(claims, _GO_ON).touch()
        commands = (["visaudit-pipeline", "job", str(number), claims, run.profile] for number in range(jobs))
        processes = [started.enter_context(subprocess.Popen(c, cwd=run.root, env=environment)) for c in commands]
        try:
            statuses = [process.wait() for process in processes]
        except KeyboardInterrupt:  # The jobs got it too, and still have to record the stages that they finished.
            Path(claims, _GO_ON).unlink(missing_ok=True)
            for process in processes:
                process.wait()
            raise
    if min(statuses) < 0:
        raise InputError("a job was killed, perhaps for want of memory. Finished work is kept; go on with JOBS=1")
    if any(statuses):
        raise StageError
    return True


def work_as_job(run: Run, number: int, claims: Path) -> None:
    """Reproduce each group of stages that no other job has claimed in this folder, until a job fails or make ends."""
    parent, groups = os.getppid(), independent_groups(Graph.of(run))

    def going_on() -> bool:
        return (claims / _GO_ON).exists() and os.getppid() == parent

    try:
        with holding(run.root, f"job_{number}@{run.profile}"), connect(run, wait=True) as repo:
            for group in dict.fromkeys(groups.values()):
                if going_on() and _claim(claims / group):
                    plots = [f"plot_{study}@{run.profile}" for study in studies() if groups[f"plot_{study}"] == group]
                    reproduce_stages(repo, plots, lambda stage: stage in groups and going_on())
    except BaseException:
        (claims / _GO_ON).unlink(missing_ok=True)
        raise


def _claim(file: Path) -> bool:
    try:
        file.touch(exist_ok=False)
    except FileExistsError:
        return False
    return True
