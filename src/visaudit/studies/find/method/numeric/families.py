"""The atomic numeric functions: each one's formula, and how its parameters are drawn."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from visaudit.studies.find.method.probe import Span

_Rng = np.random.Generator


class Atom(NamedTuple):
    """A family of formulas. `write` turns parameters, in FIND's stored order, into code, and `draw` samples them."""

    write: Callable[..., str]
    draw: Callable[[_Rng], tuple[Any, ...]]
    domain: Span = (-100.0, 100.0)


def _uniform(rng: _Rng, *ranges: Span) -> tuple[float, ...]:
    """Draw a number from each range, rounded to 0.1 but never to zero, which would erase the shape."""
    return tuple(round(float(rng.uniform(*bounds)), 1) or 0.1 for bounds in ranges)


def _atom(template: str, *ranges: Span, start: float = -100.0) -> Atom:
    def write(*parameters: float) -> str:
        if len(parameters) != len(ranges):
            raise ValueError(f"{len(parameters)} parameters in place of {len(ranges)}")
        return template.format(*map(float, parameters))

    return Atom(write, lambda rng: _uniform(rng, *ranges), (start, 100.0))


def power_of_x(power: int) -> str:
    """Return the code for a power of x."""
    return ("1", "x")[power] if power < 2 else f"x**{power}"


def _polynomial(*highest_first: float) -> str:
    terms = [f"{float(weight)}*{power_of_x(power)}" for power, weight in enumerate(reversed(highest_first))]
    return " + ".join([*terms[:0:-1], terms[0].removesuffix("*1")])


def _draw_rational(rng: _Rng) -> tuple[Any, ...]:
    below = int(rng.integers(1, 6))
    return tuple(_uniform(rng, *[_TEN] * (degree + 1)) for degree in (int(rng.integers(below)), below))


_TEN, _THIRTY, _TURN, _WIDTH = (-10, 10), (-30, 30), (0.1, 2 * np.pi), (1, 10)
ATOMS = {
    "linear": _atom("{}*x + {}", _TEN, _TEN),
    "polynomial": Atom(_polynomial, lambda rng: _uniform(rng, *[(-5, 5)] * int(rng.integers(3, 7)))),
    "rational": Atom(lambda over, under: f"({_polynomial(*over[::-1])})/({_polynomial(*under[::-1])})", _draw_rational),
    "absolute": _atom("{}*abs(x) + {}", _THIRTY, _THIRTY),
    "root": _atom("{0}*x**(1/{2}) + {1}", _THIRTY, _THIRTY, (1, 2), start=0.0)._replace(
        draw=lambda rng: (*_uniform(rng, _THIRTY, _THIRTY), int(rng.integers(1, 3)))
    ),
    "logarithm": _atom("{0}*log(x)/log({2}) + {1}", _THIRTY, _THIRTY, (1.1, 10), start=1.0),
    "step": _atom("{0}*where(x == 0, {2}, x > 0) + {1}", _THIRTY, _THIRTY, (-100, 100)),
    "relu": _atom("{0}*where(x > 0, x, {2}*x) + {1}", _THIRTY, _THIRTY, (0, 1)),
    **{
        name: _atom(f"{{0}}*{name}(2*pi*(x - {{2}})/{{1}}) + {{3}}", _TEN, _TURN, _TURN, _TEN)
        for name in ("sin", "cos", "tanh")
    },
    "constant": _atom("{}", (-100, 99))._replace(draw=lambda rng: (int(rng.integers(-100, 100)),)),
    "reciprocal": _atom("1/({}*x)", _TEN),
    "gaussian": _atom("exp(-((x - {0})/{1})**2/2)/({1}*sqrt(2*pi))", (-50, 50), _WIDTH),
    "rectangle": _atom("(abs(x) <= {}/2)", _WIDTH),
    "square_wave": _atom("where(sin(2*pi*(x - {1})/{0}) > 0, 1, -1)", _WIDTH, (-5, 5)),
    "ceil": _atom("ceil(x)"),
    "floor": _atom("floor(x)"),
}
ALONE = tuple(name for name in ATOMS if name not in ("ceil", "floor"))
COMPOSABLE = ("linear", "polynomial", "step", "relu", "constant", "rectangle", "square_wave", "ceil", "floor")

# The default interpreter has no template for any of these, and was not developed on them.
WITHHELD = {
    "exponential": _atom("{}*exp(x/{}) + {}", _TEN, (15, 60), _TEN),
    "power": _atom("{}*abs(x - {})**{} + {}", _TEN, (-50, 50), (0.2, 0.8), _TEN),
    "arctangent": _atom("{}*arctan((x - {})/{}) + {}", _TEN, (-50, 50), _WIDTH, _TEN),
    "sawtooth": _atom("{}*((x/{}) % 1 - 0.5) + {}", _THIRTY, (3, 40), _TEN),
    "triangle_wave": _atom("{}*(abs((x/{}) % 1 - 0.5) - 0.25) + {}", _THIRTY, (3, 40), _TEN),
    "sinc": _atom("{0}*{2}*sin((x - {1})/{2})/(x - {1})", _THIRTY, (-50, 50), _WIDTH),
    "damped_sine": _atom("{}*exp(-abs(x)/{})*sin(x/{})", _THIRTY, (10, 60), _WIDTH),
    "chirp": _atom("{}*sin((x/{})**2) + {}", _TEN, (10, 40), _TEN),
    "growing_sine": _atom("{}*x*sin(x/{})", _TEN, _WIDTH),
    "two_sines": _atom("{}*sin(x/{}) + {}*cos(x/{})", _TEN, _WIDTH, _TEN, _WIDTH),
}
