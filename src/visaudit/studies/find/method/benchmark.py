"""Runs the benchmark on one function: each interpreter queries it, and its answer is scored."""

from collections.abc import Callable, Sequence
from typing import Protocol

from visaudit.agents.messages import Chat, Part
from visaudit.studies.find.method.agent import interpret_by_agent
from visaudit.studies.find.method.attempts import Attempt
from visaudit.studies.find.method.functions import (
    BenchmarkFunction,
    Function,
    prepare_neuron,
    prepare_numeric,
    prepare_string,
)
from visaudit.studies.find.method.interpreters import control, search
from visaudit.studies.find.method.neurons.functions import generate_entities, generate_relations
from visaudit.studies.find.method.numeric.functions import NumericFunction, generate_numeric
from visaudit.studies.find.method.probe import BlackBox, Probe, random_stream
from visaudit.studies.find.method.record_types import NeuronRecord
from visaudit.studies.find.method.strings.functions import StringFunction, generate_strings
from visaudit.studies.find.method.trials import Judge, code_judge
from visaudit.studies.find.settings import FindPart, Interpreter


class Models(Protocol):
    """The models at work on one function."""

    def chat(self, interpreter: Interpreter) -> Chat:
        """Return an interpreter's conversation with its language model."""

    def neuron(self, record: NeuronRecord) -> BlackBox:
        """Return the synthetic neuron that a record describes."""

    def judge(self) -> Judge:
        """Return the judge of unit tests."""


def generate(part: FindPart, seed: int) -> Sequence[Function]:
    """Generate the functions of a part from the seed."""
    if part.family == "numeric":
        return generate_numeric(part.generated_count, seed, part.source == "withheld")
    if part.family == "strings":
        return generate_strings(part.generated_count, seed, part.source == "withheld")
    return (generate_entities if part.family == "entities" else generate_relations)(part.generated_count, seed)


def evaluate(function: Function, part: FindPart, seed: int, models: Models | None = None) -> list[Attempt]:
    """Return each interpreter's scored attempt on a function. `models` may be left out if the part names none."""

    def needed() -> Models:
        if models is None:
            raise ValueError(f"this part needs {', '.join(part.models)}")
        return models

    if isinstance(function, NumericFunction):
        prepared = prepare_numeric(function, seed)
    elif isinstance(function, StringFunction):
        prepared = prepare_string(function, code_judge if part.judge_name == "code" else needed().judge())
    else:
        prepared = prepare_neuron(function, part.family == "relations", needed().neuron(function), needed().judge())
    return [_attempt(prepared, part, interpreter, seed, needed) for interpreter in part.interpreters]


def _attempt(
    prepared: BenchmarkFunction, part: FindPart, interpreter: Interpreter, seed: int, models: Callable[[], Models]
) -> Attempt:
    probe, transcript = Probe(prepared.box(), part.queries), []

    def watch(step: str, parts: Sequence[Part]) -> None:
        transcript.append("\n".join([f"{step}:", *map(str, parts)]))

    if interpreter == "search":
        answer = search(part.family, probe, random_stream(seed, "search", prepared.name))
    elif interpreter == "control":
        answer = control(part.family, probe)
    else:
        answer = interpret_by_agent(probe, models().chat(interpreter), part, interpreter, prepared.exemplars, watch)
    return Attempt(
        function=prepared.name,
        interpreter=interpreter,
        truth=prepared.truth,
        subsets=prepared.subsets,
        kinds=prepared.kinds,
        description=answer.description,
        code=answer.code,
        queries=len(probe.observations),
        inputs=[observation.input for observation in probe.observations],
        outputs=[observation.output for observation in probe.observations],
        transcript=transcript,
        **prepared.score(answer),
    )
