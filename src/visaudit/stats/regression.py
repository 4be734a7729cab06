"""Affine maps fitted by least squares."""

from typing import NamedTuple

import numpy as np

from visaudit.arrays import Bools, Floats


class AffineMap(NamedTuple):
    """The function that takes each row x to weight @ x + bias."""

    weight: Floats  # Outputs × inputs.
    bias: Floats

    def __call__(self, rows: Floats | Bools) -> Floats:
        """Apply the map to each row."""
        return rows @ self.weight.T + self.bias

    def after(self, first: "AffineMap") -> "AffineMap":
        """Return the map that applies `first` and then this one."""
        return AffineMap(self.weight @ first.weight, self(first.bias))


def fit_affine(inputs: Floats, outputs: Floats, ridge: float = 0.0) -> AffineMap:
    """Fit a ridge regression. `ridge` is relative to the inputs' mean variance, so it suits any scale."""
    inputs, outputs = inputs.astype(np.float64), outputs.astype(np.float64)
    centred = inputs - inputs.mean(axis=0)
    left, singular, right = np.linalg.svd(centred, full_matrices=False)
    penalty = ridge * np.square(centred).sum() / inputs.shape[1]
    kept = singular > 1e-10 * singular.max()
    gains = singular[kept] / (singular[kept] ** 2 + penalty)
    weight = ((outputs - outputs.mean(axis=0)).T @ left[:, kept] * gains) @ right[kept]
    return AffineMap(weight, outputs.mean(axis=0) - weight @ inputs.mean(axis=0))


def leave_one_out(inputs: Floats, outputs: Floats, ridge: float, components: int) -> Floats:
    """Return each row's output as a ridge regression on the other rows predicts it.

    The regression is on the inputs' leading principal `components`. `ridge` is relative to a row's mean squared length
    in those.
    """
    centred, target = inputs - inputs.mean(axis=0), outputs - outputs.mean()
    if len(centred) > centred.shape[1]:
        variances, axes = np.linalg.eigh(centred.T @ centred)
        scores = centred @ axes[:, -components:]
    else:
        variances, axes = np.linalg.eigh(centred @ centred.T)
        scores = axes[:, -components:] * np.sqrt(variances[-components:].clip(0))
    variances = variances[-components:].clip(0)
    shrunk = scores / (variances + ridge * variances.sum() / len(centred) + 1e-30)
    leverage = (shrunk * scores).sum(axis=1)
    return outputs.mean() + (shrunk @ (scores.T @ target) - leverage * target) / (1 - leverage)


def fit_leace(features: Floats, concepts: Floats) -> AffineMap:
    """Fit LEACE erasure (Belrose et al. 2023).

    It is the least change to the features after which none of them correlates with any concept.
    """
    mean = features.mean(axis=0)
    whitened, spreads, axes = _principal(features - mean)
    # Orthonormal concepts make the singular values canonical correlations, which one threshold fits at any scale.
    directions, correlations, _ = np.linalg.svd(whitened.T @ _principal(concepts - concepts.mean(axis=0))[0], False)
    directions = directions[:, correlations > 1e-8]
    weight = np.eye(len(mean)) - (axes.T * spreads) @ directions @ (directions.T / spreads) @ axes
    return AffineMap(weight, mean - weight @ mean)


def column_space(matrix: Floats) -> Floats:
    """Return an orthonormal basis of the span of the columns, as columns."""
    return _principal(matrix)[0]


def _principal(matrix: Floats) -> tuple[Floats, Floats, Floats]:
    """Return the singular value decomposition, without the directions that are only single-precision rounding."""
    left, singular, right = np.linalg.svd(matrix.astype(np.float64), full_matrices=False)
    kept = singular > 1e-6 * singular.max(initial=0)
    return left[:, kept], singular[kept], right[kept]
