"""Conversions of our requests into Anthropic's and OpenAI's formats, and of their replies into ours."""

import base64
import json
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from visaudit.agents.messages import Part, Prompt, Reply, Request, Stop, ToolCall
from visaudit.data.images import jpeg_bytes

_MAX_TOKENS = 8192
_IMAGE_SIDE = 384
_STOPS: dict[str, Stop] = {
    **dict.fromkeys(("end_turn", "stop_sequence", "tool_use", "stop", "tool_calls", "function_call"), "done"),
    **dict.fromkeys(("refusal", "content_filter"), "refused"),
}


def _reply(text: str, reason: str | None, calls: list[ToolCall], tokens: int, thinking: list[Any]) -> Reply:
    """Build a reply. A stop reason that is not known to be clean counts as a cut-off, whose calls are dropped."""
    stop = _STOPS.get(reason or "", "truncated")
    if stop == "done" and calls:
        return Reply(text, "tools", tuple(calls), tokens, thinking)
    return Reply(text, stop, (), tokens)


def _blocks(parts: Sequence[Part], image: Callable[[str], dict[str, Any]]) -> list[dict[str, Any]]:
    return [
        {"type": "text", "text": part}
        if isinstance(part, str)
        else image(base64.b64encode(jpeg_bytes(part.open(), _IMAGE_SIDE)).decode())
        for part in parts
    ]


def _input(call: ToolCall) -> dict[str, Any]:
    """Return a call's arguments, or none if they are malformed: servers refuse a history that holds those."""
    try:
        given = json.loads(call.arguments)
    except ValueError:
        return {}
    return given if isinstance(given, dict) else {}


def call_anthropic(client: Any, model: str, request: Request) -> Reply:
    """Send a request through Anthropic's Messages API, and return the reply."""
    options: dict[str, Any] = {"system": request.system} if request.system else {}
    if request.tools:
        options["tools"] = [{"name": n, "description": d, "input_schema": schema} for n, d, schema in request.tools]
        options["cache_control"] = {"type": "ephemeral"}  # Each turn repeats all the earlier ones.
    messages = [_anthropic_message(turn) for turn in request.turns]
    reply = client.messages.create(model=model, max_tokens=_MAX_TOKENS, messages=messages, **options)
    counted = ("input_tokens", "output_tokens", "cache_read_input_tokens", "cache_creation_input_tokens")
    return _reply(
        "".join(block.text for block in reply.content if block.type == "text"),
        reply.stop_reason,
        [
            ToolCall(block.id, block.name, json.dumps(block.input))
            for block in reply.content
            if block.type == "tool_use"
        ],
        sum(getattr(reply.usage, name, 0) or 0 for name in counted),
        [block.to_dict() for block in reply.content if block.type in ("thinking", "redacted_thinking")],
    )


def _anthropic_message(turn: Prompt | Reply) -> dict[str, Any]:
    def image(data: str) -> dict[str, Any]:
        return {"type": "image", "source": {"type": "base64", "media_type": "image/jpeg", "data": data}}

    if isinstance(turn, Prompt):
        results = [
            {"type": "tool_result", "tool_use_id": r.call_id, "content": _blocks(r.parts, image), "is_error": r.failed}
            for r in turn.results
        ]
        return {"role": "user", "content": results + _blocks(turn.parts, image)}
    text = [{"type": "text", "text": turn.text}] if turn.text.strip() else []
    calls = [{"type": "tool_use", "id": c.id, "name": c.name, "input": _input(c)} for c in turn.calls]
    # An empty turn would be refused.
    return {"role": "assistant", "content": (turn.thinking + text + calls) or "(no reply)"}


def call_openai(client: Any, model: str, request: Request) -> Reply:
    """Send a request through OpenAI's Chat Completions API, and return the reply."""
    options: dict[str, Any] = {}
    if request.tools:
        options["tools"] = [
            {"type": "function", "function": {"name": name, "description": description, "parameters": schema}}
            for name, description, schema in request.tools
        ]
    # OpenAI has replaced max_tokens, which is the name that compatible servers document.
    options["max_completion_tokens" if client.base_url.host.endswith("openai.com") else "max_tokens"] = _MAX_TOKENS
    messages = [{"role": "system", "content": request.system}] if request.system else []
    messages += (message for turn in request.turns for message in _openai_messages(turn))
    reply = client.chat.completions.create(model=model, messages=messages, **options)
    choice = reply.choices[0]
    return _reply(
        choice.message.content or choice.message.refusal or "",
        "refusal" if choice.message.refusal else choice.finish_reason,
        [ToolCall(call.id, call.function.name, call.function.arguments) for call in choice.message.tool_calls or ()],
        getattr(reply.usage, "total_tokens", 0) or 0,
        [],
    )


def _openai_messages(turn: Prompt | Reply) -> Iterator[dict[str, Any]]:
    def image(data: str) -> dict[str, Any]:
        return {"type": "image_url", "image_url": {"url": f"data:image/jpeg;base64,{data}"}}

    if isinstance(turn, Reply):
        calls = [
            {"id": call.id, "type": "function", "function": {"name": call.name, "arguments": json.dumps(_input(call))}}
            for call in turn.calls
        ]
        yield {"role": "assistant", "content": turn.text} | ({"tool_calls": calls} if calls else {})
        return
    # A tool's message can hold only text, so results with images are repeated in a user's message.
    shown: list[Part] = []
    for result in turn.results:
        texts = [part for part in result.parts if isinstance(part, str)]
        yield {"role": "tool", "tool_call_id": result.call_id, "content": "\n".join(texts)}
        shown += result.parts if len(texts) < len(result.parts) else ()
    if parts := [*shown, *turn.parts]:
        yield {"role": "user", "content": _blocks(parts, image)}
