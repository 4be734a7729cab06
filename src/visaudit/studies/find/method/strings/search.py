"""Finds the programs of up to two steps that reproduce some examples.

Numbers, and the characters to be replaced, are enumerated. New text is not: it runs through the program as
placeholder characters, and is then read off the output.
"""

from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from itertools import product
from typing import Any

from visaudit.studies.find.method.strings.functions import COUNTS, LONGEST_TEXT, SHIFTS, TARGETS
from visaudit.studies.find.method.strings.operations import KNOWN, Parameter
from visaudit.studies.find.method.strings.programs import Program, Step, run

Example = tuple[str, str]

# In Unicode's area for private use, which no operation treats as a letter, a digit or a space.
_HOLES = tuple("".join(chr(0xE000 + 26 * place + number) for number in range(26)) for place in range(2))
_ANY_HOLE = frozenset("".join(_HOLES))
# For text that leaves no trace but its kind, as before a count.
_FILLERS = "xaXA0_"


def _choices(parameter: Parameter, holes: str) -> Sequence[Any]:
    texts = [holes[:length] for length in range(1, LONGEST_TEXT + 1)]
    choices: dict[Parameter, Sequence[Any]] = {"count": COUNTS, "shift": SHIFTS, "target": TARGETS, "text": texts}
    return choices.get(parameter) or [holes if parameter == "key" else holes[0]]


@cache
def _steps(place: int) -> tuple[Step, ...]:
    return tuple(
        Step(name, arguments)
        for name, operation in KNOWN.items()
        for arguments in product(*(_choices(parameter, _HOLES[place]) for parameter in operation.parameters))
    )


def sketches(example: Example, steps: int) -> Iterator[Program]:
    """Yield the programs of so many steps, with placeholders, that could give this example's output."""
    given, wanted = example
    last = [(step, KNOWN[step.name].apply, step.arguments) for step in _steps(1)]
    starts: dict[str, list[Program]] = {}
    for start in [(step,) for step in _steps(0)] if steps == 2 else [()]:
        starts.setdefault(run(start, given), []).append(start)
    for between, alike in starts.items():
        for step, apply, arguments in last:
            if len(output := apply(between, *arguments)) == len(wanted) and _bind(output, wanted, {}):
                yield from ((*start, step) for start in alike)


def completions(sketch: Program, examples: Iterable[Example], lenient: bool = False) -> list[Program]:
    """Return the sketch's programs with their placeholders filled in.

    There are none if an example contradicts the sketch, unless `lenient` is set.
    """
    bound: dict[str, str] = {}
    for given, wanted in examples:
        output, trial = run(sketch, given), dict(bound)
        if len(output) == len(wanted) and _bind(output, wanted, trial):
            bound = trial
        elif not lenient:
            return []
    return list(dict.fromkeys(_filled(sketch, bound, filler) for filler in _FILLERS))


def _bind(output: str, wanted: str, bound: dict[str, str]) -> bool:
    for produced, other in zip(output, wanted, strict=True):
        if produced != other and (produced not in _ANY_HOLE or bound.setdefault(produced, other) != other):
            return False
    return True


def _filled(sketch: Program, bound: dict[str, str], filler: str) -> Program:
    def fill(argument: Any) -> Any:
        if not isinstance(argument, str):
            return argument
        return "".join(bound.get(c, filler) if c in _ANY_HOLE else c for c in argument)

    return tuple(Step(name, tuple(map(fill, arguments))) for name, arguments in sketch)
