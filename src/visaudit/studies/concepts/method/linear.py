"""Sparse linear explanations of the model's prediction by the labelled concepts."""

from typing import NamedTuple

import numpy as np

from visaudit.arrays import Bools, Floats
from visaudit.stats.regression import AffineMap
from visaudit.stats.sparse import largest_penalty, sparse_path
from visaudit.studies.concepts.method.probe_set import C_GRID, Task

_PATH = np.geomspace(0.9, 0.005, 14)  # As shares of the penalty that leaves no concept.


class SparsePath(NamedTuple):
    """L1 fits at falling penalties, with the index of the one at the knee."""

    penalties: Floats
    fits: list[AffineMap]
    validation: Floats  # Fidelity.
    knee: int

    @property
    def chosen(self) -> AffineMap:
        """The fit at the knee."""
        return self.fits[self.knee]


def fit_baseline(concepts: Bools, task: Task) -> AffineMap:
    """Fit Overlooked Factors' baseline: L1 regression of each class against the rest, with C chosen on validation."""
    train = task.split.train
    fits = sparse_path(concepts[train], task.targets(train), [1 / (c * len(train)) for c in C_GRID], separate=True)
    return max(fits, key=lambda fit: task.agrees(fit(concepts), task.split.validation).sum())


def concept_path(concepts: Bools, task: Task) -> SparsePath:
    """Fit ELUDE's first step. Its knee is the sparsest fit within a standard error of the best validation fidelity."""
    train, held_out = task.split.train, task.split.validation
    penalties = max(largest_penalty(concepts[train], task.targets(train)), 1e-9) * _PATH
    fits = list(sparse_path(concepts[train], task.targets(train), penalties))
    fidelity = np.array([task.agrees(fit(concepts), held_out).mean() for fit in fits])
    best = fidelity.max()
    return SparsePath(
        penalties, fits, fidelity, int(np.argmax(fidelity >= best - np.sqrt(best * (1 - best) / len(held_out))))
    )


def strongest(weights: Floats, most: int) -> list[int]:
    """Return the columns of the largest positive weights."""
    return [int(column) for column in np.argsort(-weights, kind="stable")[:most] if weights[column] > 0]


def forward_order(inputs: Floats | Bools, targets: Floats | Bools, most: int) -> list[int]:
    """Return the columns in the order that forward selection by least squares adds them. Redundant ones come last."""
    centred = inputs - inputs.mean(axis=0)
    gram, cross = centred.T @ centred, centred.T @ (targets - targets.mean(axis=0))
    floor, order = 1e-8 * gram.diagonal() + 1e-30, list[int]()
    for _ in range(min(most, len(gram))):
        fresh = gram.diagonal() > floor
        gains = np.where(fresh, np.square(cross).sum(axis=1) / np.maximum(gram.diagonal(), floor), -1.0)
        gains[order] = -2
        order.append(best := int(gains.argmax()))
        if fresh[best]:
            along = gram[:, best] / gram[best, best]
            gram, cross = gram - np.outer(along, gram[best]), cross - np.outer(along, cross[best])
    return order
