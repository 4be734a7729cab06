"""Interpretable basis decomposition, or IBD (Zhou et al.): a class's weights as a sum of a few concept vectors."""

from typing import NamedTuple

import numpy as np
from scipy.optimize import nnls

from visaudit.arrays import Floats, unit_rows
from visaudit.studies.concepts.method.probe_set import ProbeSet


class Decomposition(NamedTuple):
    """The concepts that make up one class's weight vector."""

    concepts: list[int]  # In the order chosen.
    coefficients: Floats  # Positive, for the class's weights at unit length.
    explained: float  # The share of their squared length.


def decompose(weight: Floats, vectors: Floats, most: int) -> Decomposition:
    """Choose up to `most` unit vectors greedily, each to shrink the residual most, with no negative coefficient."""
    target, found = unit_rows(weight), Decomposition([], np.zeros(0), 0.0)
    for _ in range(most):
        basis = np.linalg.qr(vectors[found.concepts].T)[0]
        novelty = 1 - np.square(vectors @ basis).sum(axis=1)
        pull = vectors @ (target - found.coefficients @ vectors[found.concepts])
        gains = np.where((pull > 1e-9) & (novelty > 1e-9), pull**2 / np.maximum(novelty, 1e-9), 0)
        if not gains.any():
            break
        chosen = np.array([*found.concepts, gains.argmax()])
        coefficients, distance = nnls(vectors[chosen].T, target)
        found = Decomposition(chosen[coefficients > 0].tolist(), coefficients[coefficients > 0], 1 - distance**2)
    return found


def decompose_classes(probes: ProbeSet, most: int) -> list[Decomposition]:
    """Decompose the weights of each explained class into at most `most` concept vectors."""
    # What all the classes share changes no prediction.
    weights = (probes.weight - probes.weight.mean(axis=0))[probes.task.outputs]
    return [decompose(weight, probes.detectors.vectors, most) for weight in weights]
