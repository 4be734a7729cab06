"""Ortho: the smallest change to an embedding that zeroes its projections on some concepts and keeps the rest."""

import numpy as np

from visaudit.arrays import Floats, Ints
from visaudit.errors import InputError
from visaudit.explain.oracle import AdditiveOracle
from visaudit.stats.regression import AffineMap

# Concepts usually arrive as float32, whose rounding hides an exact dependence at about 1e-7.
_DEPENDENT_BELOW = 1e-6


class Ortho:
    """Erasing T gives e − Cᵀ(CCᵀ)⁻¹(v·1_T) with v = Ce, so each concept's effect on the logits is its own."""

    def __init__(self, concepts: Floats, head: AffineMap, numbers: Ints) -> None:
        """`numbers` are the concepts' indices as the user knows them, for messages."""
        basis, triangle = np.linalg.qr(concepts.T)
        lengths = np.linalg.norm(concepts, axis=1)[: len(triangle)]
        dependent = np.flatnonzero(np.abs(np.diag(triangle)) <= _DEPENDENT_BELOW * lengths)
        usable = int(dependent[0]) if len(dependent) else len(triangle)
        if usable < len(concepts):
            raise InputError(
                f"Ortho needs linearly independent concepts, but concept {numbers[usable]} is zero or a "
                f"combination of those before it. Remove it, or keep only the first {numbers[usable]} concepts"
            )
        self._concepts, self._head = concepts, head
        self._drop_per_unit = np.linalg.solve(triangle, basis.T @ head.weight.T)

    def oracle(self, embedding: Floats) -> AdditiveOracle:
        projections = self._concepts @ embedding
        signs = np.where(projections < 0, -1, 1).astype(np.int8)
        return AdditiveOracle(self._head(embedding), self._drop_per_unit * projections[:, None], signs)
