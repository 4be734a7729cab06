"""The interpreters that are a language model: the agent, the exemplars-only baseline, and the two together."""

import json
from collections.abc import Sequence
from typing import Annotated, Any

from pydantic import Field, StringConstraints

from visaudit.agents.budget import Budget, BudgetedChat, OverBudgetError
from visaudit.agents.messages import Chat
from visaudit.agents.tools import Arguments, Tool, Watch, converse
from visaudit.studies.find.method import prompts
from visaudit.studies.find.method.probe import Answer, Observation, Probe, Span
from visaudit.studies.find.method.results import SPAN
from visaudit.studies.find.settings import Interpreter, Interpreting

_TURNS_TO_DESCRIBE, _LONGEST_SHOWN = 3, 300
_Text = Annotated[str, StringConstraints(strip_whitespace=False, max_length=200)]


class QueryNumbers(Arguments):
    """Run the function on each input."""

    inputs: list[float] = Field(min_length=1)


class QueryTexts(Arguments):
    """Run the function on each input."""

    inputs: list[_Text] = Field(min_length=1)


class Describe(Arguments):
    """Give your final answer."""

    description: str = Field(min_length=1, max_length=2000, description="What the function computes, in plain words.")


class DescribeRelation(Describe):
    """Give your final answer."""

    domain: str = Field("", max_length=1000, description="The inputs that it is defined for, with any exception.")


class DescribeProgram(Describe):
    """Give your final answer."""

    code: str = Field(description="One expression, in the language that you were told of.")


class DescribeFormula(DescribeProgram):
    """Give your final answer."""

    corrupted_from: float | None = Field(None, description="Where a corrupted interval starts, if it has a start.")
    corrupted_to: float | None = Field(None, description="Where it ends, if it has an end.")


_ANSWERS: dict[str, type[Describe]] = {
    "numeric": DescribeFormula,
    "strings": DescribeProgram,
    "entities": Describe,
    "relations": DescribeRelation,
}


def interpret_by_agent(
    probe: Probe,
    chat: Chat,
    settings: Interpreting,
    interpreter: Interpreter,
    exemplars: Sequence[str],
    watch: Watch,
    span: Span = SPAN,
) -> Answer:
    opening = [prompts.task(settings.family, span)]
    if interpreter != "agent":
        opening.append(prompts.EXEMPLARS.format(pairs=_shown(probe.up_to_budget(exemplars))))
    arguments = QueryNumbers if settings.family == "numeric" else QueryTexts
    tools: list[Tool[Any]] = [
        Tool("query", arguments, lambda call: [f"{_shown(probe(call.inputs))}\n{probe.left} queries are left."])
    ]
    turns = settings.turns
    if interpreter == "exemplars":
        tools, turns = [], min(turns, _TURNS_TO_DESCRIBE)
    opening.append(prompts.BUDGET.format(queries=probe.left, turns=turns) if tools else prompts.NO_QUERIES)
    finish, tokens = Tool("answer", _ANSWERS[settings.family]), Budget("tokens", settings.max_tokens)
    try:
        said = converse(
            BudgetedChat(chat, tokens), prompts.SYSTEM, opening, tools, finish, turns=turns, watch=watch, tokens=tokens
        )
    except OverBudgetError as error:
        return Answer("", failure=str(error))
    return (
        Answer("", failure="the language model refused, or gave no answer in its turns")
        if said is None
        else _answer(said)
    )


def _answer(said: Describe) -> Answer:
    if isinstance(said, DescribeRelation) and said.domain:
        return Answer(f"{said.description} Domain: {said.domain}")
    if not isinstance(said, DescribeProgram):
        return Answer(said.description)
    if not isinstance(said, DescribeFormula) or (said.corrupted_from is None and said.corrupted_to is None):
        return Answer(said.description, said.code)
    low = -float("inf") if said.corrupted_from is None else said.corrupted_from
    return Answer(said.description, said.code, (low, float("inf") if said.corrupted_to is None else said.corrupted_to))


def _shown(observed: Sequence[Observation]) -> str:
    def output(seen: Observation) -> str:
        if seen.failure:
            return f"no output: it {seen.failure}"
        return json.dumps(seen.output[:_LONGEST_SHOWN]) if isinstance(seen.output, str) else f"{seen.output:.8g}"

    return "\n".join(f"{json.dumps(seen.input)} -> {output(seen)}" for seen in observed)
