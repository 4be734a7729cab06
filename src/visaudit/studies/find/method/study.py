"""Puts one function to each interpreter, and scores the answers."""

from collections.abc import Callable, Sequence
from typing import Protocol

from visaudit.agents.messages import Chat, Part
from visaudit.studies.find.method.agent import interpret_by_agent
from visaudit.studies.find.method.cases import BenchmarkFunction, Function, neuron_case, numeric_case, string_case
from visaudit.studies.find.method.interpreters import control, search
from visaudit.studies.find.method.neurons.functions import generate_entities, generate_relations
from visaudit.studies.find.method.numeric.functions import NumericFunction, generate_numeric
from visaudit.studies.find.method.probe import BlackBox, Probe, stream
from visaudit.studies.find.method.record_types import NeuronRecord
from visaudit.studies.find.method.results import Attempt
from visaudit.studies.find.method.strings.functions import StringFunction, generate_strings
from visaudit.studies.find.method.trials import Judge, code_judge
from visaudit.studies.find.settings import FindPart, Interpreter


class Models(Protocol):
    """The models at work on one function."""

    def chat(self, interpreter: Interpreter) -> Chat: ...

    def neuron(self, record: NeuronRecord) -> BlackBox: ...

    def judge(self) -> Judge: ...


def generate(part: FindPart, seed: int) -> Sequence[Function]:
    if part.family == "numeric":
        return generate_numeric(part.generated_count, seed, part.source == "withheld")
    if part.family == "strings":
        return generate_strings(part.generated_count, seed, part.source == "withheld")
    return (generate_entities if part.family == "entities" else generate_relations)(part.generated_count, seed)


def evaluate(function: Function, part: FindPart, seed: int, models: Models | None = None) -> list[Attempt]:
    """`models` may be left out if the part names none."""

    def needed() -> Models:
        if models is None:
            raise ValueError(f"this part needs {', '.join(part.models)}")
        return models

    if isinstance(function, NumericFunction):
        case = numeric_case(function, seed)
    elif isinstance(function, StringFunction):
        case = string_case(function, code_judge if part.judge_name == "code" else needed().judge())
    else:
        case = neuron_case(function, part.family == "relations", needed().neuron(function), needed().judge())
    return [_attempt(case, part, interpreter, seed, needed) for interpreter in part.interpreters]


def _attempt(
    case: BenchmarkFunction, part: FindPart, interpreter: Interpreter, seed: int, models: Callable[[], Models]
) -> Attempt:
    probe, transcript = Probe(case.box(), part.queries), []

    def watch(step: str, parts: Sequence[Part]) -> None:
        transcript.append("\n".join([f"{step}:", *map(str, parts)]))

    if interpreter == "search":
        answer = search(part.family, probe, stream(seed, "search", case.name))
    elif interpreter == "control":
        answer = control(part.family, probe)
    else:
        answer = interpret_by_agent(probe, models().chat(interpreter), part, interpreter, case.exemplars, watch)
    return Attempt(
        function=case.name,
        interpreter=interpreter,
        truth=case.truth,
        subsets=case.subsets,
        kinds=case.kinds,
        description=answer.description,
        code=answer.code,
        queries=len(probe.seen),
        inputs=[seen.input for seen in probe.seen],
        outputs=[seen.output for seen in probe.seen],
        transcript=transcript,
        **case.score(answer),
    )
