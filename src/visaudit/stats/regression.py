"""Affine maps fitted by least squares."""

from typing import NamedTuple

import numpy as np

from visaudit.arrays import Floats


class AffineMap(NamedTuple):
    weight: Floats  # Outputs × inputs.
    bias: Floats

    def __call__(self, rows: Floats) -> Floats:
        return rows @ self.weight.T + self.bias

    def after(self, first: "AffineMap") -> "AffineMap":
        return AffineMap(self.weight @ first.weight, self(first.bias))


def fit_affine(inputs: Floats, outputs: Floats, ridge: float = 0.0) -> AffineMap:
    """`ridge` is relative to the inputs' mean variance, so it means the same at any scale."""
    inputs, outputs = inputs.astype(np.float64), outputs.astype(np.float64)
    centred = inputs - inputs.mean(axis=0)
    left, singular, right = np.linalg.svd(centred, full_matrices=False)
    penalty = ridge * np.square(centred).sum() / inputs.shape[1]
    kept = singular > 1e-10 * singular.max()
    gains = singular[kept] / (singular[kept] ** 2 + penalty)
    weight = ((outputs - outputs.mean(axis=0)).T @ left[:, kept] * gains) @ right[kept]
    return AffineMap(weight, outputs.mean(axis=0) - weight @ inputs.mean(axis=0))
