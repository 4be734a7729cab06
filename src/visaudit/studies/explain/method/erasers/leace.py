"""The LEACE eraser."""

import numpy as np
from scipy.linalg import solve_triangular

from visaudit.arrays import Floats, unit_rows
from visaudit.errors import InputError
from visaudit.studies.explain.method.engine.question import Coupling, Oracle, Question, tie_floors, to_margins
from visaudit.studies.explain.method.erasers.base import independent_qr, projection_signs
from visaudit.studies.explain.method.problem import Problem

# The searches work with the square of this, so anything smaller would be lost to rounding.
_DEPENDENT_BELOW = 1e-6


class Leace:
    """LEACE erasure (Belrose et al. 2023), as a Schur complement that serves every set of concepts at once.

    The labels that it erases are the projections on the erased concepts. Let e be the embedding, C the matrix with a
    row per concept and W the head's weights. Let μ be the fit sample's mean, S its covariance and Σ the shrunk form of
    S. Define A = SCᵀ, G = AᵀΣ⁻¹A and g = AᵀΣ⁻¹(e − μ).

    Erasing the set T then takes (WA)[:, T] G[T, T]⁻¹ g[T] from the logits. Keeping only T has the same form in G⁻¹.
    """

    def __init__(self, problem: Problem) -> None:
        if problem.fit_embeddings is None:
            raise InputError("LEACE needs 'fit_embeddings', a sample of embeddings to fit it on. Add a few hundred")
        sample = unit_rows(problem.fit_embeddings) if problem.normalise else problem.fit_embeddings
        mean = sample.mean(axis=0)
        variances, axes = np.linalg.eigh((sample - mean).T @ (sample - mean) / len(sample))
        variances = np.where(variances > 1e-13 * variances.max(), variances, 0)
        spread = np.sqrt(_shrunk(variances, len(sample)))

        # From a QR of Σ^(-1/2) A rather than from G, whose condition number is its square and can pass 1e10.
        basis, triangle = independent_qr((variances / spread)[:, None] * (problem.concepts @ axes).T, _DEPENDENT_BELOW)
        scales = problem.scales()[:, None]
        coordinates = ((problem.embeddings - scales * mean) @ axes / spread) @ basis
        readout = (problem.head.weight @ axes * spread) @ basis
        erased = unit_rows(triangle.T)
        kept = unit_rows(solve_triangular(triangle, np.eye(len(triangle))))

        self._grams = kept @ kept.T, erased @ erased.T
        self._weights = coordinates @ kept.T, coordinates @ erased.T
        self._steps = readout @ kept.T, -readout @ erased.T
        logits = problem.head(problem.embeddings)
        self._starts = logits - coordinates @ readout.T, logits
        self._signs = projection_signs(problem.embeddings @ problem.concepts.T)

    def oracle(self, image: int) -> Oracle:
        """Return the questions about one image."""
        logits = self._starts[1][image]
        prediction = int(logits.argmax())
        floors = tie_floors(len(logits), prediction)
        kept, erased = (
            (gram, weights[image], to_margins(starts[image], prediction), to_margins(steps, prediction))
            for gram, weights, starts, steps in zip(self._grams, self._weights, self._starts, self._steps, strict=True)
        )
        return Oracle(
            Question(*kept[2:], floors, True, Coupling(*kept[:2], *erased)),
            Question(*erased[2:], floors, False, Coupling(*erased[:2], *kept)),
            self._signs[image],
        )


def _shrunk(variances: Floats, samples: int) -> Floats:
    """Shrink the variances optimally towards their mean (Bodnar, Gupta and Parolya, arXiv:1308.2608)."""
    if not variances.any():
        raise InputError("the rows of 'fit_embeddings' are all the same. Give a varied sample")
    mean, scatter = variances.mean(), np.square(variances - variances.mean()).sum()
    weight = 1 - variances.sum() ** 2 / samples / scatter if scatter > 0 else 0.0
    shrunk = weight * variances + (1 - weight) * mean
    # For a nearly isotropic sample the estimated weight is negative, and can go too far to leave a covariance.
    return shrunk if shrunk.min() > 0 else np.full_like(variances, mean)
