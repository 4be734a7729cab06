"""Unit testing (Schwettmann et al. 2023): a judge reads an answer, and picks the function's behaviour among three."""

import json
import re
from collections.abc import Callable, Sequence
from contextlib import suppress

import numpy as np

from visaudit.studies.find.method.probe import Answer, InvalidCodeError
from visaudit.studies.find.method.record_types import Trial
from visaudit.studies.find.method.strings.programs import parse_program, run

TRIALS, CHANCE = 10, 1 / 3

# For each trial, how well each of its options fits the answer.
Judge = Callable[[Answer, Sequence[Trial]], Sequence[Sequence[float]]]
Similarities = Callable[[str, Sequence[str]], Sequence[float]]

_QUESTION = """Someone described a function as follows, in a JSON string: {description}

Going by that description alone, {which}?
{options}

Reply with 1, 2 or 3 and nothing else."""


def shuffled_trial(options: Sequence[tuple[str, ...]], rng: np.random.Generator) -> Trial:
    """Build a unit test from words, or from input–output pairs, of which the first is the right one."""
    order = rng.permutation(len(options)).tolist()
    inputs, *outputs = zip(*(options[place] for place in order), strict=True)
    return Trial(inputs, outputs[0] if outputs else (), order.index(0))


def accuracy(trials: Sequence[Trial], ratings: Sequence[Sequence[float]]) -> float:
    """Return the share of trials won by the right option. Ties share the point, so no opinion scores chance."""
    best = [np.array(options) == max(options) for options in ratings]
    return float(np.mean([top[trial.correct] / top.sum() for trial, top in zip(trials, best, strict=True)]))


def code_judge(answer: Answer, trials: Sequence[Trial]) -> list[list[float]]:
    """Rate each option by running a string answer's program, and ignore its words."""
    with suppress(InvalidCodeError):
        program = parse_program(answer.code)
        return [
            [float(run(program, given) == output) for given, output in zip(trial.inputs, trial.outputs, strict=True)]
            for trial in trials
        ]
    return [[0.0] * 3 for _ in trials]


def similarity_judge(similarities: Similarities) -> Judge:
    """Return a judge that rates each option by its similarity to the description."""

    def judge(answer: Answer, trials: Sequence[Trial]) -> list[list[float]]:
        options = [option for trial in trials for option in _options(trial, str)]
        return np.reshape(similarities(answer.description, options), (-1, 3)).tolist()

    return judge


def language_judge(complete: Callable[[Sequence[str]], Sequence[str]]) -> Judge:
    """Return a judge that asks a language model which option fits the description."""

    def question(answer: Answer, trial: Trial) -> str:
        which = "which input and output are the function's" if trial.outputs else "which word gives the highest output"
        options = "\n".join(f"{number}. {option}" for number, option in enumerate(_options(trial, json.dumps), 1))
        return _QUESTION.format(description=json.dumps(answer.description), which=which, options=options)

    def judge(answer: Answer, trials: Sequence[Trial]) -> list[list[float]]:
        choices = [re.findall(r"\b[123]\b", reply)[:1] for reply in complete([question(answer, t) for t in trials])]
        return [[float(choice == [number]) for number in "123"] for choice in choices]

    return judge


def _options(trial: Trial, written: Callable[[str], str]) -> list[str]:
    if not trial.outputs:
        return list(map(written, trial.inputs))
    return [f"{written(given)}: {written(output)}" for given, output in zip(trial.inputs, trial.outputs, strict=True)]
