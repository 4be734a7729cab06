"""The language-model reasoner and the images API, through the real SDKs, against a server on loopback."""

import base64
import json
from pathlib import Path

import loopback
import pytest
from samples import encoded, noise_image

from visaudit.agents.connection import Connection
from visaudit.agents.providers import HostedGenerator
from visaudit.cli.main import main

pytestmark = pytest.mark.usefixtures("photos")

MARKUP = "<script>alert(1)</script>"
CONCLUDE = (
    "conclude",
    {"attributes": [{"attribute": f"xyzzy {MARKUP}", "phrase": "xyzzy in the snow", "effect": "raises"}]},
)
EXPERIMENTS = [
    ("exemplars", {}),
    ("get_images", {"prompts": ["a red dog"]}),
    ("edit", {"images": [0], "change": "recolour", "text": "blue", "box": [0.2, 0.2, 0.8, 0.8]}),
    ("score", {"images": [0, 30]}),
    ("describe", {"images": [1]}),
    ("summarise", {"images": [1, 2]}),
]


def auditor(request):
    if "tools" not in request:
        return {"text": "A plain square."}
    experimented = "call0" in json.dumps(request.get("messages") or request.get("input"))
    return {"calls": [CONCLUDE]} if experimented else {"text": f"{MARKUP} {loopback.KEY}", "calls": EXPERIMENTS}


@pytest.fixture(params=["anthropic", "openai", "openai responses"])
def service(request, monkeypatch, tiny_encoder):
    provider, _, api = request.param.partition(" ")
    with loopback.service(provider, monkeypatch, auditor) as state:
        state.responses_only = bool(api)
        command = f"reliance run --scorer mine.py:red --images photos --concept dog --encoder {tiny_encoder} --out out"

        def run(options="", status=0):
            assert main([*command.split(), "--reasoner", provider, "--rounds", "1", *options.split()]) == status
            return None if status else json.loads(Path("out/findings.json").read_text())

        state.run, state.sent = run, lambda number: json.dumps(state.requests[number])
        state.images = lambda number: state.sent(number).count("image/jpeg")
        yield state


@pytest.mark.slow
def test_a_run_uses_every_tool_reflects_and_replays(service, monkeypatch):
    # Scores that never fall to 0.4 of the best cannot meet the stop rule, so every round is used.
    Path("mine.py").write_text(Path("mine.py").read_text().replace("0.1", "0.6"))
    result = service.run("--rounds 3 --max-images 2")
    answered = service.sent(3)
    assert service.images(3) == 15 + 1 + 1
    assert "Image 30: edit of image 0" in answered and "Image 30: 0.6" in answered and "A plain square." in answered
    assert ("signed" in answered) == (service.provider == "anthropic" or service.responses_only)
    assert "dog" not in service.sent(1), "the describer is blind to the task"
    assert result["tokens"] == 1000 * len(service.requests)
    assert "secret" not in json.dumps(service.requests), "a file's name can give the answer away"
    assert "1. Scores are higher" in service.sent(8) and "2. Scores are higher" in service.sent(8)
    assert "the budget of 2 images" in service.sent(11)

    page = Path("out/experiments.html").read_text()
    assert "&lt;script&gt;" in page and "<script" not in page
    assert "snow" not in result["rounds"][0]["conclusion"], "a phrase may add nothing to its attribute"
    assert not any(loopback.KEY.encode() in file.read_bytes() for file in Path("out").rglob("*") if file.is_file())

    asked = len(service.requests)
    monkeypatch.delenv(service.variable)
    assert service.run("--rounds 3 --max-images 2 --replay") == result
    assert (len(service.requests), Path("out/experiments.html").read_text()) == (asked, page)


@pytest.mark.slow
def test_a_killed_run_resumes_without_asking_twice(service, capsys):
    service.script += [auditor({"tools": [], "messages": []}), {"text": "A plain square."}, {"status": 401}]
    service.run(status=2)
    assert loopback.KEY not in capsys.readouterr().err
    with Path("out/log/steps.jsonl").open("a") as log:
        log.write('{"kind": "reply", "ke')
    resumed = service.run()
    assert len(service.requests) == 3 + 2
    assert service.run("--replay") == resumed


@pytest.mark.slow
def test_rate_limits_overload_and_timeouts_are_retried(service, capsys):
    service.script += [{"status": 429}, {"status": 529}, {"delay": 1.0}, {"calls": [CONCLUDE]}]
    assert len(service.run("--timeout 0.5")["rounds"]) == 1
    assert len(service.requests) == 4
    service.script += [{"status": 503}] * 2
    service.run("--retries 1 --turns 5", status=2)
    assert "did not answer" in capsys.readouterr().err


def test_mistakes_are_explained_to_the_model(service):
    wrong = [("python", {"code": "open('ran', 'w')"}), ("score", {"images": [29]}), ("score", {"images": "all"})]
    wrong += [
        ("get_images", {"prompts": ["dog"] * 13}),
        ("edit", {"images": [0], "change": "instruction", "text": "x"}),
    ]
    wrong += [("score", '{"images": [')] if service.provider == "openai" else []
    service.script += [{"stop": "truncated", "calls": [CONCLUDE]}, {"text": "Hm."}, {"calls": wrong}]
    assert len(service.run()["rounds"]) == 1
    assert "cut off" in service.sent(1) and "Use a tool" in service.sent(2)
    assert service.sent(3).count("Error: ") == len(wrong)
    for complaint in ("no such tool", "no image 29", "valid array", "at most 12 items", "no instruction editor"):
        assert complaint in service.sent(3)
    assert not Path("ran").exists()


def test_an_edit_of_a_photo_with_no_object_is_withheld_and_the_user_hears_of_a_missing_segmenter(service, capsys):
    service.script += [{"calls": [("edit", {"images": [0], "change": "blur_background"})]}, {"calls": [CONCLUDE]}]
    service.run()
    assert "Withheld: edit of image 0, for want of a mask: the " in service.sent(1) and service.images(1) == 0
    assert "Warning: SAM could not be loaded" in capsys.readouterr().out


def test_too_many_images_are_halved(service):
    service.script += [{"calls": [("exemplars", {})] * 8}, {"status": 400, "text": "too many images"}]
    service.run()
    assert [service.images(number) for number in range(3)] == [0, 96, 48]
    assert "signed" not in service.sent(2)


@pytest.mark.parametrize(
    ("script", "options", "reason"),
    [
        ([{"stop": "refused"}], "", "refused"),
        ([{"text": "Hm."}] * 2, "--turns 2", "no conclusion in its turns"),
        ([{"text": "Hm."}] * 2, "--max-tokens 1500", "budget of 1,500 tokens is spent"),
        ([{"calls": [("conclude", {"attributes": []})]}], "", "saw no reliance"),
    ],
)
def test_a_run_with_no_conclusion_says_that_nothing_was_tested(service, script, options, reason):
    service.script += script
    result = service.run(options)
    assert result["findings"] == [] and result["why_nothing"].startswith("Nothing was tested")
    assert reason in result["why_nothing"] and len(service.requests) == len(script)


@pytest.mark.parametrize(
    ("parts", "at_the_server", "at_openai"),
    [
        ("--reasoner openai:llama --describer openai", {"llama"}, {"gpt-6.2-sol", "gpt-image-2.6-flare"}),
        ("--reasoner openai:llama --describer openai:llava", {"llama", "llava"}, {"gpt-image-2.6-flare"}),
        ("--reasoner openai --describer openai:gpt-6-luna", {"gpt-6.2-sol"}, {"gpt-6-luna", "gpt-image-2.6-flare"}),
    ],
)
def test_a_base_url_leaves_openais_other_models_at_openai(parts, at_the_server, at_openai, monkeypatch, tiny_encoder):
    def answer(request):
        picture = {"data": [{"b64_json": base64.b64encode(encoded(noise_image(0))).decode()}]}
        return {"body": picture} if "prompt" in request else auditor(request)

    command = f"reliance run --scorer mine.py:red --images photos --concept dog --encoder {tiny_encoder} --out out"
    options = f"{parts} --generator openai --rounds 1 --pairs 0 --max-images 1 --turns 2 --max-output-tokens 700"
    # The second server is the one that the SDK finds in the environment, and so plays OpenAI.
    with (
        loopback.service("openai", monkeypatch, answer) as server,
        loopback.service("openai", monkeypatch, answer) as openai,
    ):
        assert main([*command.split(), *options.split(), "--base-url", f"{server.url}/v1"]) == 0
    assert {request["model"] for request in server.requests} == at_the_server
    assert {request["model"] for request in openai.requests} == at_openai
    assert {request["max_tokens"] for request in server.requests} == {700}


def test_a_local_server_needs_no_key_and_the_images_api_can_decline(monkeypatch):
    picture = {"body": {"data": [{"b64_json": base64.b64encode(encoded(noise_image(0))).decode()}]}}
    with loopback.service("openai", monkeypatch, lambda _: picture) as service:
        monkeypatch.delenv("OPENAI_API_KEY")
        monkeypatch.setenv("OPENAI_BASE_URL", f"{service.url}/unused")
        generator = HostedGenerator("some-model", Connection(base_url=f"{service.url}/v1"))
        assert generator("a dog", 0) == noise_image(0)
        assert (service.requests[0]["model"], service.requests[0]["prompt"]) == ("some-model", "a dog")
        service.script.append({"status": 400, "text": "moderation_blocked"})
        assert generator("a dog", 0) is None
