"""The SpLiCE eraser."""

import numpy as np
from scipy.optimize import nnls

from visaudit.arrays import Floats
from visaudit.studies.explain.method.engine.active_set import non_negative_minimum
from visaudit.studies.explain.method.engine.question import Oracle, additive_oracle
from visaudit.studies.explain.method.problem import Problem

PENALTY = 0.01


def _weights_by_least_distance(concepts: Floats, embedding: Floats) -> Floats:
    """Return the weights through the dual problem, which is ten times slower but copes with dependent concepts."""
    scale = np.linalg.norm(embedding)
    slack = (concepts @ embedding - PENALTY / 2) / scale
    target = np.append(np.zeros(len(embedding)), 1.0)
    solution, _ = nnls(np.vstack([concepts.T, slack]), target, maxiter=50 * len(concepts))
    return scale * solution / (1 - slack @ solution)


class Splice:
    """SpLiCE erasure, which writes an embedding as a sparse, non-negative mix of concepts and drops terms.

    What the mix leaves out is dropped too, so the prediction can change before anything is erased.
    """

    def __init__(self, problem: Problem) -> None:
        self._problem = problem
        self._drop_per_unit = problem.head.weight @ problem.concepts.T
        self._predictions = problem.head(problem.embeddings).argmax(axis=1)
        self._scales = problem.scales()
        self._gram = problem.concepts @ problem.concepts.T
        self._pulls = problem.embeddings @ problem.concepts.T / self._scales[:, None] - PENALTY / 2

    def weights(self, image: int) -> Floats:
        """Return the w ≥ 0 that minimises ‖Cᵀw − e‖² + PENALTY·‖w‖₁, for the concepts C and the image's embedding e."""
        weights, solved = non_negative_minimum(self._gram, self._pulls[image])
        if not solved:
            weights = _weights_by_least_distance(
                self._problem.concepts, self._problem.embeddings[image] / self._scales[image]
            )
        return self._scales[image] * weights

    def oracle(self, image: int) -> Oracle:
        """Return the questions about one image."""
        drops = self._drop_per_unit * self.weights(image)
        signs = np.ones(drops.shape[1], dtype=np.int8)
        return additive_oracle(self._problem.head.bias + drops.sum(axis=1), drops, int(self._predictions[image]), signs)
