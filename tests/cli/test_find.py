"""`visaudit find`, with hosted models through the real SDKs, against a server on loopback."""

import json
import math
import random
from pathlib import Path

import loopback
import pandas as pd
import pytest
from samples import find_records

import visaudit
from visaudit.cli.main import main
from visaudit.studies.find.result import FindResult, Interpretation


@pytest.fixture(autouse=True)
def no_figures(request, monkeypatch):
    if "figures" not in request.node.name:
        monkeypatch.setattr("visaudit.studies.find.figures.draw", lambda result: {})


def run(options):
    assert main(["find", *options.split(), "--out", "out"]) == 0
    return json.loads(Path("out", "summary.json" if options.startswith("run") else "interpretation.json").read_text())


@pytest.mark.slow
def test_official_records_give_a_summary_and_figures_and_their_scripts_are_never_run():
    find_records(Path("find"))
    Path("find/numeric/f00000").mkdir()
    Path("find/numeric/f00000/function_code.py").write_text("open('ran', 'w')")
    summary = run("run --official find --family numeric")
    assert (summary["functions"], summary["success_rate"], summary["control_rate"]) == (2, 1, 0)
    assert not Path("ran").exists()
    assert {"success.png", "fits.png", "difficulty.png"} <= {file.name for file in Path("out/figures").iterdir()}
    assert "knows the function families" in Path("out/figures/success.md").read_text()
    # As its script does, the absolute value drops its offset.
    assert pd.read_parquet("out/functions.parquet")["code"][0] == "3*abs(x)"


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"params": [1]}, "record f00000 is malformed (1 parameters"),
        ({"params": ["open('x')", 1]}, "record f00000 is malformed"),
        ({"name": "exec(1)"}, "no function is called 'exec'"),
        ({"domain": [5, -5]}, "its domain is empty"),
        ({"dir": "f00002"}, "record f00002 is malformed (its id is used twice"),
    ],
)
def test_a_malformed_record_is_named_and_refused(refused, change, message):
    find_records(Path("find"))
    first, *rest = json.loads((file := Path("find/numeric/data.json")).read_text())
    file.write_text(json.dumps([first | change, *rest]))
    refused("find run --official find --family numeric", message)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("run --official find --family strings", "exist only as scripts"),
        ("run --official nowhere --family numeric", "there is no nowhere/numeric/data.json"),
        ("run --family numeric --interpreter seeded", "only neurons have exemplars"),
        ("run --family numeric --interpreter agent", "ANTHROPIC_API_KEY is not set"),
        ("describe mine.py:f", "there is no file 'mine.py'"),
    ],
)
def test_a_run_that_cannot_work_is_refused(refused, options, message):
    refused(f"find {options}", message)


@pytest.mark.parametrize("provider", ["anthropic", "openai"])
def test_the_agent_has_a_budget_its_code_is_only_data_and_it_replays(provider, monkeypatch):
    find_records(Path("find"))

    def interpreter(request):
        sent = json.dumps(request["messages"])
        if "call0" not in sent:
            return {"calls": [("query", {"inputs": [-2, 5]}), ("query", {"inputs": list(range(19))})]}
        code = "3*abs(x)" if "-2.0 -> 6" in sent else "open('made', 'w')"
        return {"calls": [("answer", {"description": "A guess.", "code": code})]}

    command = f"run --official find --family numeric --interpreter agent --llm {provider} --queries 20"
    with loopback.service(provider, monkeypatch, interpreter) as service:
        summary, attempts = run(command), pd.read_parquet("out/functions.parquet").query("interpreter == 'agent'")
        assert run(command) == summary and len(service.requests) == 4
    assert summary["success_rate"] == 0.5 and attempts["queries"].tolist() == [2, 2]
    assert attempts["failure"].tolist() == ["", "'open' is not allowed in a formula"] and not Path("made").exists()
    monkeypatch.delenv(service.variable)
    assert run(f"{command} --replay") == summary


def test_a_search_replays_after_its_code_has_changed_and_resumes_only_with_the_same_code(monkeypatch):
    def searched():
        return Path("out/log/steps.jsonl").read_text().count('"kind": "attempts"')

    summary = run(command := "run --family numeric --functions 1")
    assert run(command) == summary and searched() == 1
    monkeypatch.setattr("visaudit.studies.find.run.tree_hash", lambda folder: "changed")
    assert run(f"{command} --replay") == summary and searched() == 1
    assert run(command) == summary and searched() == 2


def test_a_result_loads_as_it_was_saved():
    run("run --family numeric --functions 1")
    assert all(Path("out", name).read_bytes() == data for name, data in FindResult.load(Path("out")).files().items())
    noise = random.Random(0)
    found = visaudit.interpret(lambda x: 2 * x + 7 if x < 50 else noise.gauss(0, 0.1), out="mine")
    assert found.interval[1] == math.inf and Interpretation.load(Path("mine")) == found


@pytest.mark.parametrize(("interpreter", "sees", "asks"), [("agent", 0, 1), ("exemplars", 1, 0), ("seeded", 1, 1)])
def test_each_language_interpreter_gets_its_own_means_and_a_named_judge(interpreter, sees, asks, monkeypatch):
    find_records(Path("find"))

    def model(request):
        if "tools" in request:
            return {"calls": [("answer", {"description": "It likes trees."})]}
        sent = json.dumps(request["messages"])
        return {"text": ("2" if "trees" in sent else "1") if "described" in sent else "Yes" if "oak" in sent else "No"}

    with loopback.service("openai", monkeypatch, model) as service:
        hosted = "--llm openai:a --neuron openai:b --judge openai:c"
        summary = run(f"run --official find --family entities --interpreter {interpreter} {hosted}")
    (opening,) = [request for request in service.requests if "tools" in request]
    assert ("oak" in json.dumps(opening), len(opening["tools"]) - 1) == (sees, asks)
    assert "trees" not in json.dumps(opening)
    assert (summary["success_rate"], summary["control_rate"], summary["judge"]) == (1, 0, "openai:c")


def test_a_base_url_serves_the_interpreter_and_an_open_neuron_but_not_openais_judge(monkeypatch):
    find_records(Path("find"))

    def model(request):
        return {"calls": [("answer", {"description": "It likes trees."})]} if "tools" in request else {"text": "1"}

    hosted = "--llm openai:llama --neuron openai:vicuna --judge openai"
    with (
        loopback.service("openai", monkeypatch, model) as server,
        loopback.service("openai", monkeypatch, model) as openai,
    ):
        command = f"run --official find --family entities --interpreter seeded {hosted} --base-url {server.url}/v1"
        run(command)
    assert {request["model"] for request in server.requests} == {"llama", "vicuna"}
    assert {request["model"] for request in openai.requests} == {"gpt-6.2-sol"}


def test_a_function_that_raises_hangs_dies_or_gives_nan_is_observed(capsys):
    Path("mine.py").write_text(
        "import os, time\n"
        "def f(x):\n"
        "    print('chatter')\n"
        "    if x == -128: time.sleep(60)\n"
        "    if x == 128: os._exit(1)\n"
        "    if x > 100: raise ValueError('too \\x1b[2Jlarge')\n"
        "    return float('nan') if x < -100 else 2 * x + 7\n"
    )
    found = run("describe mine.py:f --call-timeout 1")
    assert found["code"] == "2*x + 7" and found["check"]["scale_free_error"] < 1e-9
    failures = {query["failure"].split(" (")[0] for query in found["observations"]}
    assert failures == {"", "did not return within 1 s", "ended its process", "raised ValueError", "returned nan"}
    assert "\x1b" not in capsys.readouterr().out


def test_the_python_function_takes_a_callable_and_admits_to_finding_nothing():
    assert visaudit.interpret(lambda x: 3 * abs(x) + 1).code == "3*abs(x) + 1"
    assert visaudit.interpret(lambda x: 1 / 0).failure == "the function gave no usable number"
    scattered = visaudit.interpret(lambda x: hash(x * 1e3) * 2654435761 % 1009)
    assert scattered.description.startswith("No shape") and scattered.check["scale_free_error"] > 0.5
