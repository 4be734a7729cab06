"""One message format for every provider."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple, Protocol

from visaudit.data.imageset import Sample

Part = str | Sample
Stop = Literal["done", "tools", "truncated", "refused"]


class ToolSpec(NamedTuple):
    name: str
    description: str
    schema: dict[str, Any]


@dataclass(frozen=True)
class ToolCall:
    """`arguments` is JSON as the model wrote it, and so perhaps not JSON at all."""

    id: str
    name: str
    arguments: str


@dataclass(frozen=True)
class ToolResult:
    call_id: str
    parts: tuple[Part, ...]
    failed: bool = False


@dataclass(frozen=True)
class Prompt:
    """Our turn: the results of the calls just made, then anything else."""

    parts: tuple[Part, ...] = ()
    results: tuple[ToolResult, ...] = ()


@dataclass(frozen=True)
class Reply:
    """The model's turn. `thinking` holds signed blocks that its provider wants back unchanged."""

    text: str
    stop: Stop
    calls: tuple[ToolCall, ...] = ()
    tokens: int = 0
    thinking: list[dict[str, Any]] = field(default_factory=list)


@dataclass(frozen=True)
class Request:
    turns: Sequence[Prompt | Reply]
    system: str = ""
    tools: Sequence[ToolSpec] = ()


class Chat(Protocol):
    def __call__(self, request: Request, /) -> Reply: ...


def ask(chat: Chat, *parts: Part) -> Reply:
    """One question, in a conversation of its own."""
    return chat(Request([Prompt(parts)]))
