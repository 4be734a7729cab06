"""The benchmark's string functions, with the inputs that they are tested on."""

from string import ascii_letters, ascii_lowercase, digits
from typing import Any, NamedTuple

import numpy as np

from visaudit.studies.find.method.probe import pick, random_stream
from visaudit.studies.find.method.record_types import Trial
from visaudit.studies.find.method.strings.operations import KNOWN, OPERATIONS, WITHHELD, Parameter
from visaudit.studies.find.method.strings.programs import Program, Step, run
from visaudit.studies.find.method.trials import TRIALS, shuffled_trial

COUNTS, SHIFTS, LONGEST_TEXT, TARGETS = range(1, 6), range(1, 26), 5, ascii_lowercase + " "

_ATOMIC_SHARE, _TRIES_FOR_AN_ATOM, _SAMPLE_TEXTS = 0.3, 200, 40
_WORDS = (
    "apple banana hello world python function testing river quick brown fox jumps over lazy dog a I am is the of "
    "coffee balloon rhythm queue zebra yellow kitchen mississippi level window garden seven oxygen vivid jazz "
    "locomotive welcome party today walked miles number letter example umbrella bookkeeper sky Paris Tokyo Alice"
).split()


class StringFunction(NamedTuple):
    """A program, with its inputs for exact match and its unit tests. Its `repr` is part of the log's keys."""

    name: str
    program: Program
    tests: tuple[str, ...]
    trials: tuple[Trial, ...]


def generate_strings(count: int, seed: int, withheld: bool = False) -> list[StringFunction]:
    """Generate programs of one or two steps. No two behave alike, and no step cancels or hides the other."""
    rng = random_stream(seed, "telling texts")
    samples = [sample_text(rng) for _ in range(_SAMPLE_TEXTS)]

    def behaviour(program: Program) -> tuple[str, ...]:
        return tuple(run(program, text) for text in samples)

    functions, behaviours = [], {behaviour(())}
    for number in range(count):
        rng = random_stream(seed, "strings", name := f"{'w' if withheld else 'g'}{number:05}")
        tries_left = _TRIES_FOR_AN_ATOM * (rng.random() < _ATOMIC_SHARE)  # The atoms can run out.
        while True:
            program = _draw_program(rng, atomic=tries_left > 0, withheld=withheld)
            outputs, tries_left = behaviour(program), tries_left - 1
            parts = [behaviour((step,)) for step in program] if len(program) > 1 else []
            if outputs not in behaviours and outputs not in parts and len(set(outputs)) > 1:
                break
        behaviours.add(outputs)
        tests = tuple(sample_text(rng) for _ in range(TRIALS))
        functions.append(StringFunction(name, program, tests, tuple(_trial(program, text, rng) for text in tests)))
    return functions


def sample_text(rng: np.random.Generator) -> str:
    """Draw a word or a phrase, sometimes with capitals, digits or punctuation."""
    words = [pick(rng, _WORDS) for _ in range(pick(rng, (1, 1, 1, 2, 2, 3, 4)))]
    text = " ".join(pick(rng, (word, word, word, word.capitalize(), word.upper())) for word in words)
    return text + pick(rng, ("", "", "", "", "!", "?", str(rng.integers(1000)), f" #{rng.integers(10)}"))


def _draw_program(rng: np.random.Generator, atomic: bool, withheld: bool) -> Program:
    names = [pick(rng, list(WITHHELD if withheld else KNOWN))] + [pick(rng, list(KNOWN))] * (not atomic)
    rng.shuffle(names)
    return tuple(
        Step(name, tuple(_draw(rng, parameter) for parameter in OPERATIONS[name].parameters)) for name in names
    )


def _draw(rng: np.random.Generator, parameter: Parameter) -> Any:
    if parameter == "key":
        return "".join(rng.permutation(list(ascii_lowercase)))
    if parameter == "text":
        return "".join(pick(rng, ascii_letters) for _ in range(rng.integers(LONGEST_TEXT) + 1))
    if parameter in ("count", "shift"):
        return pick(rng, COUNTS if parameter == "count" else SHIFTS)
    return pick(rng, TARGETS if parameter == "target" else ascii_letters + digits + "_-*")


def _trial(program: Program, text: str, rng: np.random.Generator) -> Trial:
    others: list[tuple[str, str]] = []
    while len(others) < 2:
        given = sample_text(rng)
        output = run(_draw_program(rng, rng.random() < _ATOMIC_SHARE, withheld=False), given)
        if output != run(program, given):
            others.append((given, output))
    return shuffled_trial([(text, run(program, text)), *others], rng)
