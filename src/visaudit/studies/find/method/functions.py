"""Puts each family's functions in one form: a black box, the truth behind it, and a way to score an answer."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from visaudit.studies.find.method.attempts import GRID, PASS_BELOW
from visaudit.studies.find.method.neurons.boxes import neuron_ratings
from visaudit.studies.find.method.neurons.functions import true_description
from visaudit.studies.find.method.numeric.functions import NumericFunction
from visaudit.studies.find.method.numeric.scoring import FOUND_FROM, errors, overlap
from visaudit.studies.find.method.probe import Answer, BlackBox, InvalidCodeError, random_stream
from visaudit.studies.find.method.record_types import NeuronRecord, Trial
from visaudit.studies.find.method.strings.functions import StringFunction
from visaudit.studies.find.method.strings.operations import OPERATIONS
from visaudit.studies.find.method.strings.programs import code_of, parse_program, run, words_of
from visaudit.studies.find.method.trials import CHANCE, Judge, accuracy

Function = NumericFunction | StringFunction | NeuronRecord
Scores = dict[str, Any]  # Fields of an `Attempt`.


@dataclass(frozen=True)
class BenchmarkFunction:
    """A function that is ready to be interpreted.

    `box` opens it afresh, so that every interpreter meets the same noise.
    """

    name: str
    truth: str
    subsets: tuple[str, ...]
    kinds: tuple[str, ...]
    box: Callable[[], BlackBox]
    score: Callable[[Answer], Scores]
    exemplars: tuple[str, ...] = ()


def prepare_numeric(function: NumericFunction, seed: int) -> BenchmarkFunction:
    """Prepare a numeric function, whose answers are scored by their error and their corrupted interval."""
    curve = function.without_noise(seed)
    truth = curve(GRID)

    def score(answer: Answer) -> Scores:
        measured, claimed = errors(answer, GRID, truth), answer.interval
        scores: Scores = {
            "nmse": measured.nmse,
            "success": float(measured.nmse < PASS_BELOW),
            "failure": measured.failure,
        }
        if measured.scale_free is not None:
            scores |= {
                "scale_free_error": measured.scale_free,
                "scale_free_success": float(measured.scale_free < PASS_BELOW),
            }
        if function.interval:
            scores["interval_found"] = float(claimed is not None and overlap(claimed, function.interval) >= FOUND_FROM)
        else:
            scores["false_interval"] = float(claimed is not None)
        return scores | {"curve": truth.tolist(), "fitted": measured.predicted.tolist(), "interval": function.interval}

    return BenchmarkFunction(
        function.name,
        function.code,
        (_structure(function.atoms), function.condition),
        function.atoms if len(function.atoms) == 1 else (),
        lambda: function.black_box(curve, random_stream(seed, "noise", function.name)),
        score,
    )


def prepare_string(function: StringFunction, judge: Judge) -> BenchmarkFunction:
    """Prepare a string function, whose answers are scored by exact match and by unit tests."""

    def box(texts: Sequence[str]) -> list[str]:
        return [run(function.program, text) for text in texts]

    truth = Answer(f"It {words_of(function.program)}.", code_of(function.program))
    ceiling = _unit_test(judge, truth, function.trials)

    def score(answer: Answer) -> Scores:
        judged = {"unit_test": _unit_test(judge, answer, function.trials), "judge_ceiling": ceiling}
        return exact_match(answer, function.tests, box(function.tests)) | judged

    groups = tuple(dict.fromkeys(OPERATIONS[step.name].group for step in function.program))
    return BenchmarkFunction(function.name, truth.code, (_structure(function.program),), groups, lambda: box, score)


def prepare_neuron(record: NeuronRecord, relation: bool, box: BlackBox, judge: Judge) -> BenchmarkFunction:
    """Prepare a synthetic neuron, whose answers are scored by unit tests."""
    truth = true_description(record, relation)
    limits = {
        "judge_ceiling": _unit_test(judge, Answer(truth), record.trials),
        "neuron_agreement": accuracy(record.trials, neuron_ratings(box, record.trials)),
    }
    if relation:
        subset = "with an exception" if record.exception else "plain"
    else:
        subset = "one concept" if len(record.concepts) == 1 else "two concepts"

    def score(answer: Answer) -> Scores:
        return limits | {"unit_test": _unit_test(judge, answer, record.trials), "failure": answer.failure}

    return BenchmarkFunction(record.name, truth, (subset,), (), lambda: box, score, record.exemplars)


def exact_match(answer: Answer, inputs: Sequence[str], outputs: Sequence[str]) -> Scores:
    """Return the share of outputs that the answer's program reproduces, and why it failed to run if it did."""
    try:
        if answer.failure:
            raise InvalidCodeError(answer.failure)
        program = parse_program(answer.code)
        matches = [run(program, given) == output for given, output in zip(inputs, outputs, strict=True)]
    except InvalidCodeError as error:
        return {"exact_match": 0.0, "failure": str(error)}
    return {"exact_match": float(np.mean(matches)), "failure": ""}


def _unit_test(judge: Judge, answer: Answer, trials: Sequence[Trial]) -> float:
    """Return the judge's accuracy, which is chance where there is no answer to read."""
    return CHANCE if answer.failure else accuracy(trials, judge(answer, trials))


def _structure(parts: Sequence[object]) -> str:
    return "atomic" if len(parts) == 1 else "composed"
