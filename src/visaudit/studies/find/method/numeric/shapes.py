"""The shapes that the search tries. They cover FIND's families, which the published interpreters were not told."""

import re
from collections.abc import Iterator, Sequence
from itertools import combinations_with_replacement, product

import numpy as np
from scipy.optimize import least_squares

from visaudit.arrays import Floats
from visaudit.studies.find.method.numeric.families import power_of_x
from visaudit.studies.find.method.numeric.fitting import Points, Shape
from visaudit.studies.find.method.numeric.formula import parse_formula
from visaudit.studies.find.method.numeric.survey import bends

MOST_KINKS = 8
_SINE, _SQUARE = "sin(2*pi*(x - q)/p)", "where(sin(2*pi*(x - q)/p) > 0, 1, -1)"


def _powers(degree: int, times: str = "") -> tuple[str, ...]:
    terms = (power_of_x(power) for power in range(degree, -1, -1))
    return tuple(f"{term}*{times}".removeprefix("1*") if times else term for term in terms)


_BASES = {
    "a constant": ("1",),
    "a straight line": ("x", "1"),
    **{f"a polynomial of degree {degree}": _powers(degree) for degree in range(2, 6)},
    "a step at 0": ("(x > 0)", "1"),
    "a line that bends at 0": ("x*(x > 0)", "x", "1"),
    "x rounded down": ("floor(x)", "1"),
    "x rounded up": ("ceil(x)", "1"),
}


def fixed_shapes() -> Iterator[Shape]:
    """Yield the shapes that have only linear weights to fit."""
    yield from (Shape(words, terms) for words, terms in _BASES.items())
    yield Shape("an absolute value", ("abs(x)", "1"))
    yield Shape("a square root", ("sqrt(x)", "1"))
    yield Shape("a logarithm", ("log(x)", "1"))
    yield Shape("a reciprocal", ("1/x", "1"))
    yield from (Shape(f"a polynomial of degree {degree}", _powers(degree)) for degree in range(6, 11))
    for left, right in product(range(7), range(7)):
        if right in (0, 1, left):
            words = "a line" if max(left, right) < 2 else "a polynomial"
            yield Shape(f"{words} that changes at 0", _powers(left) + _powers(right, "(x > 0)"), searched=0.5)
    for stairs, words in (("floor(x)", "x rounded down"), ("ceil(x)", "x rounded up")):
        for name, terms in list(_BASES.items())[1:]:
            yield Shape(f"{name} plus {words}", tuple(dict.fromkeys((*terms, stairs))), searched=0.5)
            yield Shape(f"{name} times {words}", terms, f"*{stairs}", searched=0.5)


def searched_shapes(points: Points) -> Iterator[Shape]:
    """Yield the shapes with inner parameters, such as a period, after searching the points for their values."""
    for search in (_ratios, _smooth, _waves, _pulses, _kinked):
        yield from search(points)


def _filled(template: str, values: Sequence[float] | Floats) -> str:
    return re.sub(r"\b[pq]\b", lambda name: repr(float(values["pq".index(name[0])])), template)


def _on_grid(points: Points, template: str, grid: Floats) -> Floats:
    return parse_formula(template, "xpq")(points.x, p=grid[:, :1], q=grid[:, 1:])


def _polished(points: Points, template: str, base: Sequence[str], start: Floats) -> str:
    """Refine a template's parameters p and q by least squares, solving for the linear weights at each step."""
    formula, basis = parse_formula(template, "xpq"), points.basis(base)
    rest = points.target - basis @ (basis.T @ points.target)
    rest = rest / (np.linalg.norm(rest) or 1)

    def residuals(values: Floats) -> Floats:
        column = np.nan_to_num(formula(points.x, p=values[0], q=values[1])) * points.root
        column -= basis @ (basis.T @ column)
        return rest - column * (column @ rest) / (column @ column + 1e-200)

    found = least_squares(residuals, start, method="lm", xtol=1e-13, ftol=1e-10, gtol=1e-14, max_nfev=60).x
    return _filled(template, found if np.isfinite(found).all() else start)


def _smooth(points: Points) -> Iterator[Shape]:
    grid = np.array(list(product(points.unit * 2.0 ** np.arange(-4, 6), points.x[::2])))
    for words, template in (("a Gaussian bump", "exp(-((x - q)/p)**2/2)"), ("a smooth step", "tanh((x - q)/p)")):
        start = grid[points.best_addition(["1"], _on_grid(points, template, grid))]
        yield Shape(words, (_polished(points, template, ["1"], start), "1"), searched=3)


def _waves(points: Points) -> Iterator[Shape]:
    # Short periods are too many to scan finely, so only FIND's are tried.
    periods = np.concatenate([points.unit * 1024 / np.arange(2, 1025), np.arange(1, 64) / 10])
    turns = np.exp(2j * np.pi * points.x / periods[:, None]) * points.root
    peaks = []
    for words, base in (("a sine wave", ("1",)), ("a sine wave on a slope", ("x", "1"))):
        basis = points.basis(base)
        detrended = turns - (turns @ basis) @ basis.T
        pairs = np.stack([detrended.imag, detrended.real], axis=1)
        along = pairs @ points.target
        weights = np.linalg.solve(pairs @ pairs.transpose(0, 2, 1) + 1e-9 * np.eye(2), along[..., None])[..., 0]
        best = int(np.argmax((weights * along).sum(axis=1)))
        shift = -np.arctan2(weights[best, 1], weights[best, 0]) / (2 * np.pi) * periods[best]
        peaks.append(periods[best])
        yield Shape(words, (_polished(points, _SINE, base, np.array([periods[best], shift])), *base), searched=4)

    tenths = [(period / 10, shift / 10) for period in range(10, 101) for shift in range((period + 1) // 2)]
    halves = [(period / 10, shift / 10 + period / 20) for period in range(11, 101, 2) for shift in range(period // 2)]
    near = product(peaks[0] * (1 + peaks[0] / points.unit * np.linspace(-1, 1, 21) / 1024), np.arange(24) / 48)
    grid = np.array([*tenths, *halves, *((period, share * period) for period, share in near)])
    signs = np.where((points.x - grid[:, 1:]) / grid[:, :1] % 1 < 0.5, 1.0, -1.0)
    for words, terms in _BASES.items():
        added = _filled(_SQUARE, grid[points.best_addition(terms, signs)])
        yield Shape(_with("a square wave", "plus", words), (added, *terms), searched=4)
        # Multiplying the values by the right signs undoes the wave.
        explained = ((signs @ (points.basis(terms) * points.target[:, None])) ** 2).sum(axis=1)
        factor = "*" + _filled(_SQUARE, grid[np.argmax(explained)])
        yield Shape(_with("a square wave", "times", words), terms, factor, searched=4)


def _with(first: str, link: str, second: str) -> str:
    return first if second == "a constant" else f"{first} {link} {second}"


def _pulses(points: Points) -> Iterator[Shape]:
    distances = np.unique(np.abs(points.x))
    reaches = (distances[1:] + distances[:-1]) / 2
    if not len(reaches):
        return
    inside = np.abs(points.x) <= reaches[:, None]
    outside = _filled("(abs(x) <= p)", [reaches[np.argmin(np.abs(inside - (points.y != 0) * 1.0).sum(axis=1))]])
    for words, terms in _BASES.items():
        added = _filled("(abs(x) <= p)", [reaches[points.best_addition(terms, inside * 1.0)]])
        yield Shape(_with("a pulse around 0", "plus", words), (added, *terms), searched=1.5)
        yield Shape(_with("a pulse around 0", "times", words), terms, f"*{outside}", searched=1.5)


def _ratios(points: Points) -> Iterator[Shape]:
    """Yield ratios P/Q of polynomials, found from y·Q(x) − P(x) = 0, which is linear in both."""
    scale = 4 * points.unit
    y = points.y / (np.abs(points.y).max() or 1)
    for above, below in combinations_with_replacement(range(6), 2):
        if below == 0 or above < below - 1 or len(y) < 2 * (above + below + 2):
            continue
        powers = np.vander(points.x / scale, below + 1)
        rows = np.hstack([y[:, None] * powers, -powers[:, below - above :]])
        rows /= np.linalg.norm(rows, axis=1, keepdims=True)
        lengths = np.linalg.norm(rows, axis=0) + 1e-100
        under = (np.linalg.svd(rows / lengths, full_matrices=False)[2][-1] / lengths)[: below + 1]
        if abs(under[0]) < 1e-9 * np.abs(under).max():
            continue
        under = under / under[0] * scale ** np.arange(below + 1)
        code = " + ".join(f"{weight!r}*{term}" for weight, term in zip(under.tolist(), _powers(below), strict=True))
        shape = Shape("a ratio of polynomials", _powers(above), f"/({code.removesuffix('*1')})", searched=below + 0.5)
        poles = [root for root in np.roots(under) if abs(root.imag) < points.unit]
        # An inexact fit may hide a false pole between two queries.
        if not poles or points.fit(shape).loss < 1e6 * points.exact:
            yield shape


def _kinked(points: Points) -> Iterator[Shape]:
    """Yield piecewise-linear shapes, like a ReLU network's, by dropping the points that matter least."""
    x, first = np.unique(points.x, return_index=True)
    y, places = points.y[first], x[1:-1]
    hinges = np.maximum(points.x - places[:, None], 0)
    while len(x) > 2:
        if len(x) - 2 in (1, 2, 3, 4, 6, MOST_KINKS):
            terms = [_filled("max(x - p, 0)", [place]) for place in x[1:-1]]
            for _ in range(2 * len(terms)):
                moved = places[points.best_addition([*terms[1:], "x", "1"], hinges)]
                terms = [*terms[1:], _filled("max(x - p, 0)", [moved])]
            yield Shape("a line with a few kinks", ("x", "1", *dict.fromkeys(terms)), searched=2 * len(terms))
        least = 1 + np.argmin(bends(x, y) ** 2 * (x[2:] - x[:-2]))
        x, y = np.delete(x, least), np.delete(y, least)
