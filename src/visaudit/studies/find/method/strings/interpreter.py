"""The default interpreter of string functions, which needs no language model."""

from collections.abc import Iterable, Sequence
from string import ascii_lowercase, ascii_uppercase, digits

import numpy as np

from visaudit.studies.find.method.probe import Answer, Probe, pick
from visaudit.studies.find.method.strings.programs import MAX_LENGTH, Program, code_of, run, words_of
from visaudit.studies.find.method.strings.search import Example, completions, sketches

# The first have every kind of character, so that they rule out most programs at once.
_OPENING = (
    "Quiet foxxes, 7 big Owls", "mauve Chalk3 tip", " -uP dozen jury. ", ascii_lowercase, "stone", "wry Eagle",
    ascii_uppercase, "the five boxing wizards jump quickly", "aa bb noon", "Ox", "e", "2024-05, ok!",
)  # fmt: skip
_ALPHABETS = (
    ascii_lowercase,
    "aeiou" * 3 + ascii_lowercase + " " * 6,
    ascii_lowercase * 2 + ascii_uppercase + digits + "  .!#",
)
_CHECKS, _CANDIDATE_INPUTS, _MOST_RIVALS, _ANCHORS = 24, 40, 150, 3


def interpret_string(probe: Probe, rng: np.random.Generator) -> Answer:
    """Find the shortest program that reproduces the outputs, or else report the nearest one."""
    probe.up_to_budget([*_OPENING, *(_random_text(rng) for _ in range(_CHECKS))][: probe.left * 3 // 4])
    if not _examples(probe):
        return Answer(
            f"It {probe.observations[0].failure or 'returns very long text'}.",
            failure="the function gave no usable text",
        )
    for steps in range(3):
        outlines = list(sketches(_examples(probe)[0], steps)) if steps else [()]
        # A query can refute every guess at a cipher's unseen letters, and thereby show one of them.
        while programs := _consistent(outlines, _examples(probe)):
            if programs := _narrowed(programs, probe, rng):
                return Answer(f"It {words_of(programs[0])}.{_failures(probe)}", code_of(programs[0]))

    examples = _examples(probe)
    nearest = max(_near_misses(examples), key=lambda program: _matches(program, examples))
    text = "No program of up to two known operations fits."
    if count := _matches(nearest, examples):
        text += f" The nearest {words_of(nearest)}, which matches {count} of {len(examples)} outputs."
    shown = ", ".join(f"{given!r} gives {output[:60]!r}" for given, output in examples[4:6] or examples)
    return Answer(f"{text} For example, {shown}.{_failures(probe)}", code_of(nearest))


def _examples(probe: Probe) -> list[Example]:
    return [
        (query.input, query.output)
        for query in probe.observations
        if not query.failure and len(query.output) <= MAX_LENGTH
    ]


def _consistent(outlines: Sequence[Program], examples: Sequence[Example]) -> list[Program]:
    programs = (program for sketch in outlines for program in completions(sketch, examples))
    return [program for program in programs if _fits(program, examples)]


def _narrowed(programs: list[Program], probe: Probe, rng: np.random.Generator) -> list[Program]:
    """Query the input that the programs disagree on most, until they agree on all the inputs that are drawn."""
    while len(programs) > 1 and probe.left:
        rivals, texts = programs[:_MOST_RIVALS], [_random_text(rng) for _ in range(_CANDIDATE_INPUTS)]
        opinions = [len({run(program, text) for program in rivals}) for text in texts]
        if max(opinions) == 1:
            break
        (observation,) = probe([texts[int(np.argmax(opinions))]])
        programs = [
            program
            for program in programs
            if observation.failure or run(program, observation.input) == observation.output
        ]
    return programs


def _near_misses(examples: Sequence[Example]) -> list[Program]:
    anchors = examples[4 : 4 + _ANCHORS] or examples
    found = dict.fromkeys(sketch for steps in (1, 2) for anchor in anchors for sketch in sketches(anchor, steps))
    return [(), *(completions(sketch, [*anchors, *examples[:4]], lenient=True)[0] for sketch in found)]


def _fits(program: Program, examples: Iterable[Example]) -> bool:
    return all(run(program, given) == output for given, output in examples)


def _matches(program: Program, examples: Iterable[Example]) -> int:
    return sum(run(program, given) == output for given, output in examples)


def _random_text(rng: np.random.Generator) -> str:
    alphabet = pick(rng, _ALPHABETS)
    return "".join(
        alphabet[place] for place in rng.integers(len(alphabet), size=pick(rng, (1, 2, 3, 5, 8, 11, 16, 27)))
    )


def _failures(probe: Probe) -> str:
    failed = [query for query in probe.observations if query.failure]
    return f" It {failed[0].failure} for {failed[0].input!r}, and failed on {len(failed)} in all." if failed else ""
