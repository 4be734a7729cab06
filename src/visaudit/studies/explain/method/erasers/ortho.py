"""The Ortho eraser."""

from scipy.linalg import solve_triangular

from visaudit.studies.explain.method.engine.question import Oracle, additive_oracle
from visaudit.studies.explain.method.erasers.base import independent_qr, projection_signs
from visaudit.studies.explain.method.problem import Problem

# Concepts usually arrive as float32, whose rounding hides an exact dependence at about 1e-7.
_DEPENDENT_BELOW = 1e-6


class Ortho:
    """The smallest change to an embedding that zeroes its projections on some concepts and keeps the rest.

    Let e be the embedding, C the matrix with a row per concept, and v = Ce. Erasing the set T gives e −
    Cᵀ(CCᵀ)⁻¹(v·1_T), so each concept moves the logits by an amount that does not depend on the others.
    """

    def __init__(self, problem: Problem) -> None:
        basis, triangle = independent_qr(problem.concepts.T, _DEPENDENT_BELOW)
        self.drop_per_unit = solve_triangular(triangle, basis.T @ problem.head.weight.T).T
        self._logits = problem.head(problem.embeddings)
        self.projections = problem.embeddings @ problem.concepts.T

    def oracle(self, image: int) -> Oracle:
        """Return the questions about one image."""
        logits, projections = self._logits[image], self.projections[image]
        return additive_oracle(
            logits, self.drop_per_unit * projections, int(logits.argmax()), projection_signs(projections)
        )
