"""What the real SDKs send for a hosted model, seen from a server on loopback or a transport that opens no socket."""

import json
from dataclasses import asdict
from datetime import date
from functools import partial

import httpx2
import loopback
import openai
import pytest
from openai.types.responses import ResponseInputParam, ToolParam
from pydantic import TypeAdapter
from samples import noise_image

from visaudit.agents.connection import Connection
from visaudit.agents.end_dates import end_dates
from visaudit.agents.messages import Prompt, Reply, Request, ToolCall, ToolResult, ToolSpec, ask
from visaudit.agents.providers import DEFAULT_IMAGE_MODEL, DEFAULT_MODELS, HostedChat
from visaudit.agents.replay import RecordedChat
from visaudit.data.imageset import as_sample
from visaudit.errors import InputError
from visaudit.store.journal import Journal

OPENING, TOOLS = Prompt(("Look.",)), [ToolSpec("look", "Looks.", {"type": "object", "properties": {}})]
INTERLEAVED = [
    {"type": "thinking", "thinking": "See https://me:word@example.org.", "signature": "first"},
    {"type": "text", "text": "One."},
    {"type": "tool_use", "id": "call0", "name": "look", "input": {}},
    {"type": "redacted_thinking", "data": "second"},
    {"type": "text", "text": "Two."},
    {"type": "tool_use", "id": "call1", "name": "look", "input": {"at": 2}},
]


def answered(reply, *parts):
    results = tuple(ToolResult(call.id, ("Seen.", *parts)) for call in reply.calls)
    return Request((OPENING, reply, Prompt(results=results)), "Be brief.", TOOLS)


@pytest.fixture
def at_openai(monkeypatch):
    """Leave the SDK's own address as it is, and answer its requests in this process with the replies in the list."""
    requests, replies = [], []

    def answer(request):
        requests.append(json.loads(request.content) | {"path": request.url.path})
        return httpx2.Response(200, json=replies.pop(0))

    def client(build, **options):
        return build(http_client=httpx2.Client(transport=httpx2.MockTransport(answer), trust_env=False), **options)

    monkeypatch.setattr(openai, "OpenAI", partial(client, openai.OpenAI))
    monkeypatch.setenv("OPENAI_API_KEY", loopback.KEY)
    return requests, replies


def test_openai_is_asked_through_responses_and_gets_its_items_back(at_openai):
    requests, replies = at_openai
    first = loopback.body("responses", {"text": "Looking.", "calls": [("look", {}), ("look", {"at": 2})]})
    replies += [first, loopback.body("responses", {"text": "Done."})]
    chat = HostedChat("openai")
    reply = chat(Request((OPENING,), "Be brief.", TOOLS))
    assert (reply.text, reply.stop, reply.tokens) == ("Looking.", "tools", 1000)
    assert reply.calls == (ToolCall("call0", "look", "{}"), ToolCall("call1", "look", '{"at": 2}'))
    assert chat(answered(reply, as_sample(noise_image(0)))).stop == "done"

    sent = requests[1]
    assert (sent["path"], sent["store"], sent["instructions"]) == ("/v1/responses", False, "Be brief.")
    assert sent["input"][1:5] == first["output"] and sent["max_output_tokens"] == 8192
    assert [item["call_id"] for item in sent["input"][5:]] == ["call0", "call1"]
    assert [part["type"] for part in sent["input"][5]["output"]] == ["input_text", "input_image"]
    TypeAdapter(ResponseInputParam).validate_python(sent["input"])
    TypeAdapter(list[ToolParam]).validate_python(sent["tools"])


def test_a_turn_that_was_logged_from_chat_completions_goes_on_through_responses(at_openai):
    requests, replies = at_openai
    replies.append(loopback.body("responses", {"text": "Done."}))
    HostedChat("openai")(answered(Reply("Looking.", "tools", (ToolCall("call0", "look", '{"at": '),))))
    assert requests[0]["input"][1:3] == [
        {"type": "message", "role": "assistant", "content": "Looking."},
        {"type": "function_call", "call_id": "call0", "name": "look", "arguments": "{}"},
    ]
    TypeAdapter(ResponseInputParam).validate_python(requests[0]["input"])


def test_a_refusal_and_a_failure_are_told_from_an_answer(at_openai):
    refusal = {"type": "message", "role": "assistant", "content": [{"type": "refusal", "refusal": "No."}]}
    error = {"code": "server_error", "message": f"It broke on {loopback.KEY}"}
    at_openai[1].extend([{"status": "completed", "output": [refusal]}, {"status": "failed", "error": error}])
    assert ask(HostedChat("openai"), "Look.") == Reply("No.", "refused")
    with pytest.raises(InputError, match=r"failed to answer \(It broke on \[key\]\)"):
        ask(HostedChat("openai"), "Look.")


def test_another_server_is_asked_through_chat_completions_until_it_asks_for_responses(monkeypatch):
    with loopback.service("openai", monkeypatch, lambda _: {"text": "Yes."}) as service:
        chat = HostedChat("openai:llama")
        ask(chat, "One.")
        service.responses_only = True
        assert [ask(chat, question).text for question in ("Two.", "Three.")] == ["Yes."] * 2
    assert ["messages" in request for request in service.requests] == [True, False, False]
    assert len(service.turned_away) == 1


@pytest.mark.slow
def test_thinking_goes_back_unchanged_and_in_its_place_also_from_a_log(monkeypatch, tmp_path):
    blank = {"type": "text", "text": ""}
    body = {"content": [*INTERLEAVED, blank], "stop_reason": "tool_use", "usage": {"output_tokens": 9}}
    with loopback.service("anthropic", monkeypatch, lambda _: {"body": body}) as service:
        for _ in range(2):
            logged = RecordedChat(Journal(tmp_path), "name", HostedChat("anthropic"))(Request((OPENING,), "", TOOLS))
        HostedChat("anthropic")(answered(logged))
    assert len(service.requests) == 2 and service.requests[1]["messages"][1]["content"] == INTERLEAVED


def test_a_turn_from_a_log_of_the_first_release_keeps_its_calls(monkeypatch):
    released = Reply("One.", "tools", (ToolCall("call0", "look", "{}"),), 9, INTERLEAVED[:1])
    with loopback.service("anthropic", monkeypatch, lambda _: {"text": loopback.KEY}) as service:
        reply = HostedChat("anthropic")(answered(released))
    assert service.requests[0]["messages"][1]["content"] == INTERLEAVED[:3]
    assert reply.thinking and loopback.KEY not in json.dumps(asdict(reply))


@pytest.mark.parametrize(
    "complaint",
    [
        "'max_tokens' or 'max_completion_tokens' is too large. This model's maximum context length is 4096 tokens",
        f"{'The request is not valid. ' * 9}You requested 9000 tokens (808 in the messages, 8192 in the completion)",
    ],
)
def test_a_small_server_gets_a_shorter_limit_and_keeps_its_images(complaint, monkeypatch):
    def small(request):
        return {"status": 400, "text": complaint} if request["max_tokens"] > room else {"text": "Yes."}

    with loopback.service("openai", monkeypatch, small) as service:
        room = 3000
        assert ask(HostedChat("openai:llama"), as_sample(noise_image(0))).text == "Yes."
        assert [request["max_tokens"] for request in service.requests] == [8192, 4096, 2048]
        assert "image/jpeg" in json.dumps(service.requests[-1])
        room = 0
        with pytest.raises(InputError, match="did not answer"):
            ask(HostedChat("openai:llama", Connection(max_output_tokens=600)), "Look.")
    assert [request["max_tokens"] for request in service.requests[3:]] == [600, 512]


def test_anthropic_takes_a_long_limit_without_streaming(monkeypatch):
    with loopback.service("anthropic", monkeypatch, lambda _: {"text": "Yes."}) as service:
        assert ask(HostedChat("anthropic", Connection(max_output_tokens=64_000)), "Look.").text == "Yes."
    assert service.requests[0]["max_tokens"] == 64_000


@pytest.mark.parametrize(
    ("spec", "in_use", "redirected"),
    [
        ("openai:gpt-6-luna", ["anthropic:claude", None, "openai:gpt-6-luna"], True),
        ("openai:gpt-6-luna", ["vocabulary"], True),
        ("openai:gpt-oss-20b", ["openai:llama"], True),
        ("openai:gpt-6-luna", ["openai:llama"], False),
        ("openai:o3", ["openai:llama"], False),
    ],
)
def test_a_base_url_serves_the_first_openai_part_and_open_models(spec, in_use, redirected):
    assert Connection(base_url="mine").for_model(spec, in_use).base_url == ("mine" if redirected else None)


def test_the_sdks_end_dates_are_read_and_no_default_model_has_one():
    openais, anthropics = end_dates("openai"), end_dates("anthropic")
    assert (openais["gpt-4"], openais["gpt-4o"]) == (date(2026, 10, 23), date(2027, 1, 14))
    assert (openais["dall-e-3"], openais["gpt-image-2"]) == (date(2026, 5, 12), date(2027, 2, 10))
    assert anthropics["claude-opus-4-5"] == date(2027, 1, 22)
    assert not {*DEFAULT_MODELS.values(), DEFAULT_IMAGE_MODEL} & {*openais, *anthropics}
