"""Ortho and LEACE can erase any subset exactly only if the concepts are linearly independent."""

import numpy as np

from visaudit.arrays import Floats


class DependentConceptError(Exception):
    """The concept at `position` is the first that depends on those before it."""

    def __init__(self, position: int) -> None:
        self.position = position


def independent_qr(columns: Floats, tolerance: float) -> tuple[Floats, Floats]:
    basis, triangle = np.linalg.qr(columns)
    lengths = np.linalg.norm(columns, axis=0)[: len(triangle)]
    dependent = np.flatnonzero(np.abs(np.diag(triangle)) <= tolerance * lengths)
    usable = int(dependent[0]) if len(dependent) else len(triangle)
    if usable < columns.shape[1]:
        raise DependentConceptError(usable)
    return basis, triangle
