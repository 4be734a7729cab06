"""Measures how close a formula g is to a function f."""

from typing import NamedTuple

import numpy as np

from visaudit.arrays import Floats
from visaudit.studies.find.method.numeric.formula import parse_formula
from visaudit.studies.find.method.probe import Answer, InvalidCodeError, Span
from visaudit.studies.find.settings import SPAN

FOUND_FROM = 0.8


class Errors(NamedTuple):
    """A formula's errors, and its values at the scored points.

    `nmse` is FIND's normalised mean squared error, Σ(f − g)² / Σf², which a constant guess passes wherever f is far
    from zero. `scale_free` divides by Σ(f − mean f)² instead, so no constant gets below 1. It is None if f is constant.
    """

    nmse: float
    scale_free: float | None
    predicted: Floats
    failure: str = ""


def errors(answer: Answer, x: Floats, truth: Floats) -> Errors:
    """Return an answer's errors over the points where the truth is finite."""
    finite = np.isfinite(truth)
    scale = float(np.abs(truth[finite]).max(initial=0.0)) or 1.0  # So that no square overflows.
    f = truth[finite] / scale
    varies = finite.any() and np.ptp(f) > 1e-9
    try:
        if answer.failure or not finite.any():
            raise InvalidCodeError(answer.failure or "the function has no finite value to compare with")
        predicted = parse_formula(answer.code)(x)
        if not np.isfinite(predicted[finite]).all():
            raise InvalidCodeError("the formula is not finite where the function is")
    except InvalidCodeError as error:
        return Errors(np.inf, np.inf if varies else None, np.full(x.shape, np.nan), str(error))
    with np.errstate(all="ignore"):
        squared = np.sum((f - predicted[finite] / scale) ** 2)
        nmse = float(squared / np.sum(f**2)) if squared else 0.0
        return Errors(nmse, float(squared / np.sum((f - f.mean()) ** 2)) if varies else None, predicted)


def overlap(first: Span, second: Span) -> float:
    """Return the intersection over union of two intervals, within the scored span."""
    (a, b), (c, d) = np.clip([first, second], *SPAN)
    shared = max(0.0, min(b, d) - max(a, c))
    return float(shared / (b - a + d - c - shared)) if shared else 0.0
