"""The language of string answers: operations nested around s, such as append(reverse(s), 'ab').

It has no loops, and each step's output is limited in length, which bounds its time and memory.
"""

import ast
import re
from collections.abc import Callable
from typing import Any, NamedTuple

from visaudit.studies.find.method.probe import InvalidCodeError, expression_tree
from visaudit.studies.find.method.strings.operations import OPERATIONS, Parameter

MAX_STEPS, MAX_LENGTH = 6, 2000


def _whole(value: Any) -> bool:
    return type(value) is int and 0 <= value <= 100


def _text(shortest: int, longest: int) -> Callable[[Any], bool]:
    return lambda value: type(value) is str and shortest <= len(value) <= longest


_ACCEPTED: dict[Parameter, tuple[str, Callable[[Any], bool]]] = {
    "count": ("a whole number from 0 to 100", _whole),
    "shift": ("a whole number from 0 to 100", _whole),
    "character": ("text of up to 20 characters", _text(0, 20)),
    "text": ("text of up to 20 characters", _text(0, 20)),
    "target": ("text of 1 to 20 characters", _text(1, 20)),
    "key": ("text of 26 characters", _text(26, 26)),
}


class Step(NamedTuple):
    """An operation's name, with its arguments."""

    name: str
    arguments: tuple[Any, ...] = ()


Program = tuple[Step, ...]  # In the order of application.


def run(program: Program, text: str) -> str:
    """Apply a program to a text."""
    for name, arguments in program:
        if len(text := OPERATIONS[name].apply(text, *arguments)) > MAX_LENGTH:
            raise InvalidCodeError(f"the program's output grows beyond {MAX_LENGTH} characters")
    return text


def code_of(program: Program) -> str:
    """Write a program in the answer language."""
    code = "s"
    for name, arguments in program:
        code = f"{name}({', '.join([code, *map(repr, arguments)])})"
    return code


def words_of(program: Program) -> str:
    """Describe a program in words, as in "reverses it, then appends 'ab'"."""
    steps = [OPERATIONS[name].words.format(*map(repr, arguments)) for name, arguments in program]
    return re.sub(r"\b1 (character|place)s\b", r"1 \1", ", then ".join(steps)) or "returns its input"


def parse_program(code: str) -> Program:
    """Parse code in the answer language, or refuse it."""
    node, steps = expression_tree(code), []
    while not (isinstance(node, ast.Name) and node.id == "s"):
        match node:
            case ast.Call(ast.Name(id=name), [inner, *rest], []) if name in OPERATIONS:
                steps.append(Step(name, _arguments(name, rest)))
                node = inner
            case ast.Call(ast.Name(id=name)) if name not in OPERATIONS:
                raise InvalidCodeError(f"'{name[:40]}' is not an operation")
            case _:
                raise InvalidCodeError("the code is not operations nested around s")
    if len(steps) > MAX_STEPS:
        raise InvalidCodeError(f"the program has over {MAX_STEPS} steps")
    return tuple(reversed(steps))


def _arguments(name: str, nodes: list[ast.expr]) -> tuple[Any, ...]:
    wanted = [_ACCEPTED[parameter] for parameter in OPERATIONS[name].parameters]
    values = tuple(node.value if isinstance(node, ast.Constant) else None for node in nodes)
    if len(values) != len(wanted) or not all(fits(value) for (_, fits), value in zip(wanted, values, strict=True)):
        raise InvalidCodeError(f"{name} takes {', then '.join(['a string', *(words for words, _ in wanted)])}")
    return values


def language_guide() -> str:
    """List every operation, as a language model is told of it."""
    lines = []
    for name, operation in sorted(OPERATIONS.items()):
        slots = [parameter.upper() for parameter in operation.parameters]
        lines.append(f"{name}({', '.join(['s', *slots])}): {operation.words.format(*slots)}")
    return "\n".join(lines)
