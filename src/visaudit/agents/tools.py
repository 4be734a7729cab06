"""An agent's two loops: a conversation in which a model calls typed tools, and the rounds in which it tries again.

Arguments are validated as data. Nothing that a model writes is run.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Generic, Protocol, TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError

from visaudit.agents.budget import Budget, OverBudgetError
from visaudit.agents.messages import Chat, Part, Prompt, Reply, Request, ToolCall, ToolResult, ToolSpec


class Arguments(BaseModel):
    """A subclass's docstring describes its tool to the model."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, str_strip_whitespace=True)


_Arguments = TypeVar("_Arguments", bound=Arguments)


class ToolError(Exception):
    """A mistake that the model should hear about, and that does not end the run."""


@dataclass(frozen=True)
class Tool(Generic[_Arguments]):
    """A function that a model may call, with the type that validates and describes its arguments."""

    name: str
    arguments: type[_Arguments]
    run: Callable[[_Arguments], Sequence[Part]] = lambda _: ()

    def spec(self) -> ToolSpec:
        """Return the tool as the model is told of it."""
        schema = self.arguments.model_json_schema()
        return ToolSpec(self.name, " ".join(schema.pop("description").split()), schema)

    def parse(self, text: str) -> _Arguments:
        """Return the arguments that the model wrote as JSON, or raise a `ToolError` that lists their faults."""
        try:
            return self.arguments.model_validate_json(text.strip() or "{}")
        except ValidationError as error:
            faults = (f"{'.'.join(map(str, fault['loc'])) or 'JSON'}: {fault['msg']}" for fault in error.errors()[:5])
            raise ToolError(f"invalid arguments. {'; '.join(faults)}") from error


Watch = Callable[[str, Sequence[Part]], None]


def converse(
    chat: Chat,
    system: str,
    opening: Sequence[Part],
    tools: Sequence[Tool[Any]],
    finish: Tool[_Arguments],
    *,
    turns: int,
    watch: Watch,
    tokens: Budget | None = None,
) -> _Arguments | None:
    """Let a model call tools until it calls `finish`, and return the arguments of that call.

    The result is None if the model refuses or uses up its `turns`. `watch` is told of each step.
    """
    known = {tool.name: tool for tool in (*tools, finish)}
    specs = [tool.spec() for tool in known.values()]
    history: list[Prompt | Reply] = [Prompt(tuple(opening))]
    for turn in range(1, turns + 1):
        reply = chat(Request(tuple(history), system, specs))
        if reply.text.strip() or reply.stop in ("refused", "truncated"):
            watch("Model" if reply.stop in ("done", "tools") else f"Model ({reply.stop})", [reply.text])
        if reply.stop == "refused":
            return None
        results = []
        for call in reply.calls:
            outcome = _answer(call, known, finish)
            watch(call.name, [call.arguments, *(outcome.parts if isinstance(outcome, ToolResult) else ())])
            if not isinstance(outcome, ToolResult):
                return outcome
            results.append(outcome)
        # The next request repeats this one, so it costs at least as much.
        if turn + 1 >= turns or (tokens is not None and tokens.left < 3 * reply.tokens):
            advice = [f"This is your last turn. Call {finish.name} now."]
        elif reply.stop == "truncated":
            advice = ["Your reply was cut off, and its tool calls were dropped. Try again, more briefly."]
        else:
            advice = [] if results else [f"Use a tool, or call {finish.name} if you are ready."]
        history += [reply, Prompt(tuple(advice), tuple(results))]
    return None


def _answer(call: ToolCall, known: dict[str, Tool[Any]], finish: Tool[_Arguments]) -> ToolResult | _Arguments:
    try:
        if call.name not in known:
            raise ToolError(f"there is no such tool. Choose from: {', '.join(known)}")
        if call.name == finish.name:
            return finish.parse(call.arguments)
        tool = known[call.name]
        return ToolResult(call.id, tuple(tool.run(tool.parse(call.arguments))))
    except (ToolError, OverBudgetError) as error:
        return ToolResult(call.id, (f"Error: {error}",), failed=True)


class Attempt(Protocol):
    """One round of an agent that checks its work."""

    @property
    def convincing(self) -> bool:
        """Whether its self-evaluation met the stop rule."""


_Round = TypeVar("_Round", bound=Attempt)


def run_rounds(attempt: Callable[[Sequence[_Round]], _Round | None], budget: int) -> tuple[_Round, ...]:
    """Try again, with every earlier round in view, until one convinces, the ideas run out or the budget does."""
    rounds: list[_Round] = []
    while len(rounds) < budget and (latest := attempt(tuple(rounds))) is not None:
        rounds.append(latest)
        if latest.convincing:
            break
    return tuple(rounds)
