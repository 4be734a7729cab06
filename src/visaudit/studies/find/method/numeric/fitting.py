"""Least squares for shapes that are linear in their weights, and the choice among them."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from visaudit.arrays import Floats
from visaudit.studies.find.method.numeric.formula import parse_formula, plain_signs

_EXACT, _CLOSE_ENOUGH = 1e-18, 1e-4  # Squared errors, as shares of the mean square and of the variance.
_DECIMAL = re.compile(r"\d+\.\d+(?:e[-+]?\d+)?|\d+e[-+]?\d+")


@dataclass(frozen=True)
class Shape:
    """A candidate formula: a weighted sum of `terms`, followed by a `factor` such as "/(x + 1)".

    `searched` counts the parameters inside them, with more for those that were picked from many.
    """

    words: str
    terms: tuple[str, ...]
    factor: str = ""
    searched: float = 0.0


@dataclass(frozen=True)
class Fit:
    """A shape with its least-squares weights and squared error."""

    shape: Shape
    weights: Floats
    loss: float

    @property
    def code(self) -> str:
        """The formula with its weights written in."""
        pairs = zip(self.weights.tolist(), self.shape.terms, strict=True)
        total = " + ".join(f"{weight!r}" + f"*{term}" * (term != "1") for weight, term in pairs) or "0"
        return f"({total}){self.shape.factor}" if self.shape.factor else total


class Points:
    """The observed points to fit, with their weights.

    Without noise, each point weighs as much as the stretch that it stands for, so crowded queries count no more.
    """

    def __init__(self, x: Floats, y: Floats, noisy: bool, unit: float) -> None:
        gaps = np.pad(np.diff(x).clip(max=6 * unit), 1)
        stretch = np.ones(len(x)) if noisy else gaps[:-1] + gaps[1:] + 0.05 * unit
        self.x, self.y, self.noisy, self.unit = x, y, noisy, unit
        self.root = np.sqrt(stretch / stretch.sum())
        self.target = y * self.root
        self.exact = _EXACT * float(self.target @ self.target) + 1e-300
        self._columns: dict[str, Floats] = {}

    def columns(self, terms: Sequence[str]) -> Floats:
        """Return the weighted design matrix, with a column for each term."""
        for term in set(terms) - self._columns.keys():
            self._columns[term] = parse_formula(term)(self.x) * self.root
        return np.array([self._columns[term] for term in terms]).reshape(len(terms), len(self.x)).T

    def basis(self, terms: Sequence[str]) -> Floats:
        """Return an orthonormal basis of the terms' columns."""
        columns = self.columns(terms)
        left, sizes, _ = np.linalg.svd(columns / _lengths(columns), full_matrices=False)
        return left[:, sizes > 1e-10]

    def best_addition(self, terms: Sequence[str], candidates: Floats) -> int:
        """Return the row of `candidates` that would explain most of what the terms leave."""
        basis, rows = self.basis(terms), candidates * self.root
        rest, lengths = self.target - basis @ (basis.T @ self.target), np.einsum("ij,ij->i", rows, rows)
        novelty = lengths - ((rows @ basis) ** 2).sum(axis=1)
        return int(np.argmax((rows @ rest) ** 2 / np.where(novelty > 1e-11 * lengths + 1e-200, novelty, np.inf)))

    def fit(self, shape: Shape) -> Fit:
        """Fit a shape's weights by least squares."""
        with np.errstate(all="ignore"):
            columns = self.columns(shape.terms) * parse_formula("1" + shape.factor)(self.x)[:, None]
            if not np.isfinite(lengths := _lengths(columns)).all():
                return Fit(shape, np.zeros(len(shape.terms)), np.inf)
        weights = np.linalg.lstsq(columns / lengths, self.target, rcond=1e-12)[0] / lengths
        return Fit(shape, weights, float(np.sum((columns @ weights - self.target) ** 2)))

    def loss(self, code: str) -> float:
        """Return the weighted squared error of a formula."""
        with np.errstate(all="ignore"):
            return float(np.sum((parse_formula(code)(self.x) * self.root - self.target) ** 2))


def _lengths(columns: Floats) -> Floats:
    lengths = np.linalg.norm(columns, axis=0)
    return np.where(lengths == 0, 1, lengths)


def choose(points: Points, fits: Sequence[Fit]) -> tuple[Fit, str]:
    """Return the best fit by the Bayesian information criterion, and its code with no needless term or digit."""
    count, floor = len(points.x), points.exact
    if not points.noisy and min(fit.loss for fit in fits) > floor:
        # No shape is the true one. Past this, more terms would lengthen the answer and tell nothing.
        floor += _CLOSE_ENOUGH * points.fit(Shape("", ("1",))).loss

    def criterion(fit: Fit) -> float:
        return count * np.log(fit.loss + floor) + (len(fit.weights) + fit.shape.searched) * np.log(count + 1)

    def pruned(fit: Fit) -> Fit:
        while terms := fit.shape.terms:
            fewer = (replace(fit.shape, terms=terms[:n] + terms[n + 1 :]) for n in range(len(terms)))
            if criterion(smaller := min(map(points.fit, fewer), key=criterion)) > criterion(fit):
                break
            fit = smaller
        return fit

    best = min(map(pruned, sorted(fits, key=criterion)[:3]), key=criterion)
    allowed = best.loss * (1 + 1 / count) + max(floor / 10, 1e4 * points.exact * (floor == points.exact))
    return best, _shortened(best.code, lambda code: points.loss(code) <= allowed)


def _shortened(code: str, acceptable: Callable[[str], bool]) -> str:
    for number in reversed(list(_DECIMAL.finditer(code))):
        for digits in (1, 2, 3, 4, 5, 6, 8, 10):
            rounded = repr(float(f"{float(number[0]):.{digits}g}")).removesuffix(".0")
            if acceptable(shorter := code[: number.start()] + rounded + code[number.end() :]):
                code = shorter
                break
    return plain_signs(re.sub(r"(?<![\w.*/])(?<!e[-+])1\*(?!\*)", "", code).replace("*1/x", "/x"))
