"""`visaudit reliance run --persona`."""

import json
from pathlib import Path

import loopback
import pytest

from visaudit.cli.main import main

pytestmark = pytest.mark.usefixtures("photos")

MARKUP = "<script>alert(1)</script>"
FINISHES = {
    "conclude": {"attributes": [{"attribute": "snow", "phrase": "dog in the snow", "effect": "raises"}]},
    "submit_persona": {"role": f"ranger {MARKUP}", "interests": ["snow"]},
    "submit_fit": {"fit": 0.5},
}


@pytest.fixture
def command(tiny_encoder):
    return f"reliance run --scorer mine.py:red --images photos --concept dog --encoder {tiny_encoder}"


def run(command):
    assert main([*command.split(), "--out", "out"]) == 0
    return json.loads(Path("out/findings.json").read_text())


def language_model(request):
    return {"calls": [(tool["name"], FINISHES[tool["name"]]) for tool in request["tools"] if tool["name"] in FINISHES]}


def test_a_persona_that_is_unknown_or_could_steer_nothing_is_refused(command, refused):
    refused(f"{command} --persona traveler", "Did you mean 'traveller'?")
    refused(f"{command} --persona absent.toml", "cannot read absent.toml")
    refused(f"{command} --persona parent --max-images 0", "a persona steers a language model or planned edits")


@pytest.mark.slow
def test_a_persona_adds_one_message_to_the_request_and_generated_ones_replay(command, monkeypatch):
    # Scores that never fall to 0.4 of the best cannot meet the stop rule, so every round is used.
    Path("mine.py").write_text(Path("mine.py").read_text().replace("0.1", "0.6"))
    Path("pilot.json").write_text(json.dumps({"role": f"pilot {MARKUP}"}))
    command += " --reasoner anthropic --pairs 0"
    with loopback.service("anthropic", monkeypatch, language_model) as service:
        assert "persona" not in run(f"{command} --rounds 1")["settings"]
        assert MARKUP in run(f"{command} --rounds 1 --persona pilot.json")["settings"]["persona"]
        plain, steered = service.requests
        assert f"pilot {MARKUP}" in steered["messages"][0]["content"].pop(1)["text"]
        assert json.dumps(plain["tools"]) == json.dumps(steered["tools"]) and plain["system"] == steered["system"]
        assert [block["text"] for block in steered["messages"][0]["content"]] == [
            block["text"] for block in plain["messages"][0]["content"]
        ]

        result = run(f"{command} --rounds 2 --persona generate")
        asked = [request["tools"][-1]["name"] for request in service.requests[2:]]
        assert asked == ["submit_persona", "conclude", "submit_persona", "submit_fit", "submit_fit", "conclude"]
        assert "ranger" in json.dumps(service.requests[-1]) and result["tokens"] == 6000
        page = Path("out/experiments.html").read_text()
        assert "ranger &lt;script&gt;" in page and "<script" not in page
        assert run(f"{command} --rounds 2 --persona generate --replay") == result and len(service.requests) == 8
