"""Studies run side by side under real DVC, which then reads what they recorded as its own."""

from types import SimpleNamespace

import pytest
from checkouts import ROOT, activate
from dvc.repo import Repo

from visaudit.errors import InputError
from visaudit.pipeline import jobs
from visaudit.pipeline.graph import Graph
from visaudit.pipeline.repository import open_repository
from visaudit.pipeline.reproduction import StageError, reproduce_stages
from visaudit.pipeline.run import Run


def test_no_stage_reads_the_output_of_another_group():
    graph = Graph.of(Run.open(ROOT, "demo"))
    groups = jobs.independent_groups(graph)
    assert set(graph.stages) - set(groups) == {"data", "figures", "check"}
    for stage, group in groups.items():
        assert {groups[before] for before in graph.upstream(stage) if before != "data"} == {group}
    assert len({groups[stage] for stage in ("reliance", "explain", "leakage", "shortcuts")}) == 4


@pytest.mark.parametrize(
    ("profile", "cores", "gigabytes", "variables", "expected"),
    [
        ("demo", 2, 64, {}, 2),
        ("demo", 32, 64, {}, 4),
        ("demo", 8, 9, {}, 2),
        ("demo", 8, 1, {}, 1),
        ("demo", 2, 64, {"OMP_NUM_THREADS": "2"}, 1),
        ("demo", 8, 64, {"VISAUDIT_RAY": "auto"}, 1),
        ("paper", 32, 64, {}, 1),
        ("paper", 2, 1, {"VISAUDIT_JOBS": "3"}, 3),
    ],
)
def test_the_jobs_fit_the_machine(monkeypatch, profile, cores, gigabytes, variables, expected):
    monkeypatch.setattr(jobs, "cores", lambda: cores)
    monkeypatch.setattr(jobs.psutil, "virtual_memory", lambda: SimpleNamespace(available=gigabytes * 1e9))
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    run = Run.open(ROOT, profile)
    assert jobs.job_count(run) == expected
    monkeypatch.setenv("VISAUDIT_JOBS", "0")
    with pytest.raises(InputError, match="JOBS must be"):
        jobs.job_count(run)


@pytest.mark.slow
def test_two_jobs_meet_and_run_each_stage_once_though_one_fails_at_first(checkout, monkeypatch, capfd):
    def meeting(here, there):
        return f"touch {here} && timeout 120 sh -c 'until test -e {there}; do sleep 0.1; done'"

    checkout.stub_stages(train_reliance=meeting("a", "b"), train_explain=meeting("b", "a"), leakage="test -e mended")
    activate(monkeypatch)
    monkeypatch.chdir(checkout.root)
    graph = Graph.of(run := Run.open(checkout.root, "demo"))
    with open_repository(run) as repo:
        reproduce_stages(repo, ["data@demo"])
        with pytest.raises(StageError):
            jobs.run_jobs(graph, graph.stages, 2)
        (checkout.root / "mended").touch()
        assert jobs.run_jobs(graph, graph.stages, 2)
        assert {stage.name for stage in reproduce_stages(repo, ["figures@demo"])} == {"figures@demo"}
    said = capfd.readouterr().out
    counts = {stage: said.count(f"Running stage '{stage}@demo'") for stage in jobs.independent_groups(graph)}
    assert counts == dict.fromkeys(counts, 1) | {"leakage": 2}
    with Repo() as repo:
        assert not repo.status(["figures@demo"], with_deps=True)
        (checkout.root / "dvc.lock").unlink()  # As if a kill had come before the first record.
    with open_repository(run) as repo:
        reproduce_stages(repo, ["leakage@demo"])
    assert "Running stage 'leakage@" not in capfd.readouterr().out
