"""The interface of an eraser, and what several erasers share."""

from typing import Protocol

import numpy as np

from visaudit.arrays import Floats, Ints
from visaudit.studies.explain.method.engine.question import Oracle


class Eraser(Protocol):
    """A way to remove concepts from embeddings. It is built from a `Problem`."""

    def oracle(self, image: int) -> Oracle:
        """Return the questions about the image in this row of the problem's embeddings."""


class DependentConceptError(Exception):
    """The concept at `position` is the first that depends on those before it."""

    def __init__(self, position: int) -> None:
        self.position = position


def independent_qr(columns: Floats, tolerance: float) -> tuple[Floats, Floats]:
    """Return the QR factorisation of a column per concept.

    A subset of dependent concepts cannot be erased exactly, so they raise `DependentConceptError`.
    """
    basis, triangle = np.linalg.qr(columns)
    lengths = np.linalg.norm(columns, axis=0)[: len(triangle)]
    dependent = np.flatnonzero(np.abs(np.diag(triangle)) <= tolerance * lengths)
    usable = int(dependent[0]) if len(dependent) else len(triangle)
    if usable < columns.shape[1]:
        raise DependentConceptError(usable)
    return basis, triangle


def projection_signs(projections: Floats) -> Ints:
    """Return −1 for each negative projection, and +1 for the others."""
    return np.where(projections < 0, -1, 1).astype(np.int8)
