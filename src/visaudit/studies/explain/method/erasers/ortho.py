"""Ortho: the smallest change to an embedding that zeroes its projections on some concepts and keeps the rest."""

import numpy as np
from scipy.linalg import solve_triangular

from visaudit.arrays import Floats, Ints
from visaudit.studies.explain.method.engine.question import Oracle, additive_oracle
from visaudit.studies.explain.method.erasers.independence import independent_qr
from visaudit.studies.explain.method.problem import Problem

# Concepts usually arrive as float32, whose rounding hides an exact dependence at about 1e-7.
_DEPENDENT_BELOW = 1e-6


def projection_signs(projections: Floats) -> Ints:
    return np.where(projections < 0, -1, 1).astype(np.int8)


class Ortho:
    """Erasing T gives e − Cᵀ(CCᵀ)⁻¹(v·1_T) with v = Ce, so each concept's effect on the logits is its own."""

    def __init__(self, problem: Problem) -> None:
        basis, triangle = independent_qr(problem.concepts.T, _DEPENDENT_BELOW)
        self.drop_per_unit = solve_triangular(triangle, basis.T @ problem.head.weight.T).T
        self._logits = problem.head(problem.embeddings)
        self.projections = problem.embeddings @ problem.concepts.T

    def oracle(self, image: int) -> Oracle:
        logits, projections = self._logits[image], self.projections[image]
        return additive_oracle(
            logits, self.drop_per_unit * projections, int(logits.argmax()), projection_signs(projections)
        )
