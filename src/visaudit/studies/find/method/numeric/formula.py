"""The language of numeric answers: one expression in x.

It has no loops and only 64-bit floats, so the limit on its size also bounds its time and memory.
"""

import ast
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import lru_cache, reduce
from typing import Any

import numpy as np

from visaudit.arrays import Floats
from visaudit.studies.find.method.probe import InvalidCodeError, expression_tree

MAX_NUMBERS = 48  # Too few for a look-up table.

_Step = Callable[[Mapping[str, Any]], Any]
_OF_ONE = "abs sign sqrt cbrt exp log log2 log10 sin cos tan arctan sinh cosh tanh floor ceil round".split()
FUNCTIONS: dict[str, tuple[int, Callable[..., Any]]] = {
    **{name: (1, getattr(np, name)) for name in _OF_ONE},
    **dict.fromkeys(("min", "minimum"), (2, np.minimum)),
    **dict.fromkeys(("max", "maximum"), (2, np.maximum)),
    **dict.fromkeys(("pow", "power"), (2, np.power)),
    "atan": (1, np.arctan),
    "clip": (3, np.clip),
    "where": (3, np.where),
}
_CONSTANTS = {"pi": np.pi, "e": np.e, "nan": np.nan, "inf": np.inf}
_OPERATORS: dict[type, Callable[..., Any]] = {
    **{ast.Add: np.add, ast.Sub: np.subtract, ast.Mult: np.multiply, ast.Div: np.divide, ast.Pow: np.power},
    **{ast.Mod: np.mod, ast.FloorDiv: np.floor_divide, ast.USub: np.negative, ast.UAdd: np.positive},
    **{ast.Lt: np.less, ast.LtE: np.less_equal, ast.Gt: np.greater, ast.GtE: np.greater_equal},
    **{ast.Eq: np.equal, ast.NotEq: np.not_equal, ast.Not: np.logical_not},
    **{ast.And: np.logical_and, ast.BitAnd: np.logical_and, ast.Or: np.logical_or, ast.BitOr: np.logical_or},
}


@dataclass(frozen=True)
class Formula:
    """A checked expression, which is evaluated by calling it on an array. `numbers` counts its constants."""

    _step: _Step
    numbers: int

    def __call__(self, x: Floats, **parameters: Any) -> Floats:
        """Evaluate the formula at each x, with any other variables given by name."""
        with np.errstate(all="ignore"):
            return self._step({"x": x, **parameters}) + np.zeros(x.shape)


@lru_cache(maxsize=512)
def parse_formula(code: str, variables: str = "x") -> Formula:
    """Parse code in the answer language, or refuse it. Each letter of `variables` is a name that it may use."""
    tree = expression_tree(code)
    numbers = sum(isinstance(node, ast.Constant) for node in ast.walk(tree))
    if numbers > MAX_NUMBERS:
        raise InvalidCodeError(f"the formula has over {MAX_NUMBERS} numbers")
    return Formula(_read(tree, tuple(variables)), numbers)


def _read(node: ast.expr, variables: tuple[str, ...]) -> _Step:
    def applied(function: Callable[..., Any], *operands: ast.expr) -> _Step:
        steps = []
        for operand in operands:  # A comprehension would double the depth of the stack.
            steps.append(_read(operand, variables))
        return lambda values: np.asarray(function(*[step(values) for step in steps]), dtype=float)

    match node:
        case ast.Constant(value=int() | float() as value):
            number = np.float64(str(value + 0))  # Through text, so that a huge integer becomes infinity.
            return lambda _: number
        case ast.Name(id=name) if name in variables:
            return lambda values: values[name]
        case ast.Name() | ast.Attribute() if (known := _name(node)) in _CONSTANTS:
            return lambda _: _CONSTANTS[known]
        case ast.BinOp(left, operator, right) if type(operator) in _OPERATORS:
            return applied(_OPERATORS[type(operator)], left, right)
        case ast.UnaryOp(unary, operand) if type(unary) in _OPERATORS:
            return applied(_OPERATORS[type(unary)], operand)
        case ast.BoolOp(logical, operands):
            return applied(lambda *sides: reduce(_OPERATORS[type(logical)], sides), *operands)
        case ast.Compare(first, tests, rest) if all(type(test) in _OPERATORS for test in tests):

            def chain(*sides: Floats) -> Any:
                return reduce(np.logical_and, [_OPERATORS[type(t)](*sides[n : n + 2]) for n, t in enumerate(tests)])

            return applied(chain, first, *rest)
        case ast.IfExp(test, body, otherwise):
            return applied(np.where, test, body, otherwise)
        case ast.Call(called, arguments, []) if _name(called) in FUNCTIONS:
            count, function = FUNCTIONS[_name(called)]
            if len(arguments) != count:
                raise InvalidCodeError(f"{_name(called)} takes {count} argument{'s' * (count > 1)}")
            return applied(function, *arguments)
    named = node.func if isinstance(node, ast.Call) else node
    raise InvalidCodeError(f"'{_name(named)[:40] or type(named).__name__}' is not allowed in a formula")


def _name(node: ast.expr) -> str:
    match node:
        case ast.Name(id=name) | ast.Attribute(ast.Name(id="np" | "numpy" | "math"), name):
            return name
    return ""


def plain_signs(code: str) -> str:
    """Simplify doubled signs, so that "+ -2" reads "- 2"."""
    return code.replace("+ -", "- ").replace("- -", "+ ")
