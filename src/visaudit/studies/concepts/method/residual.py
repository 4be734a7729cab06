"""ELUDE's second step (Ramaswamy et al. 2022): a low-rank fit to what the concepts leave unexplained.

For features f, the residual adds VᵀUf to the logits. The rows of U are directions among the features, and the rows of V
are their weights on the classes.
"""

from typing import NamedTuple

import numpy as np
import torch

from visaudit.arrays import Floats
from visaudit.studies.concepts.method.probe_set import Task

_STEPS, _CHECK_EVERY, _PATIENCE, _RATE, _DECAY = 400, 10, 4, 0.03, 1e-3


class Residual(NamedTuple):
    """A low-rank linear map from the features to the logits."""

    directions: Floats  # U: rank × features.
    weights: Floats  # V: rank × classes.

    def logits(self, features: Floats) -> Floats:
        """Return what the residual adds to each row's logits."""
        return features @ self.directions.T @ self.weights

    def ordered(self, features: Floats) -> "Residual":
        """Return the same function with its directions rotated to be uncorrelated, and the strongest first."""
        weights = self.weights - self.weights.mean(axis=1, keepdims=True)
        axes = np.linalg.svd(np.linalg.qr(features @ self.directions.T, mode="r") @ weights, full_matrices=False)[2]
        axes *= np.sign(axes[np.arange(len(axes)), np.abs(axes).argmax(axis=1)])[:, None]
        return Residual(axes @ weights.T @ self.directions, axes)


def fit_residual(features: Floats, explained: Floats, task: Task, start: Floats, learn_directions: bool) -> Residual:
    """Minimise the cross-entropy of `explained` + VᵀUf by Adam, from U = `start` and V = 0, with early stopping."""
    train, validation = (
        (
            torch.from_numpy(features[rows]),
            torch.from_numpy(explained[rows]).float(),
            torch.from_numpy(task.predicted[rows]),
        )
        for rows in task.split[:2]
    )
    # U is held at entries near 1, like V, so that one learning rate suits both.
    unit = features.shape[1] ** -0.5
    directions = torch.tensor(start / unit, dtype=torch.float32, requires_grad=learn_directions)
    weights = torch.zeros(len(start), task.class_count, requires_grad=True)

    def loss(inputs: torch.Tensor, offsets: torch.Tensor, targets: torch.Tensor) -> torch.Tensor:
        return torch.nn.functional.cross_entropy(offsets + inputs @ (unit * directions).T @ weights, targets)

    def now() -> Residual:
        return Residual(unit * directions.detach().double().numpy(), weights.detach().double().numpy())

    optimiser = torch.optim.Adam([directions, weights], _RATE)
    best, lowest, stale = now(), loss(*validation).item(), 0
    for step in range(1, _STEPS + 1):
        optimiser.zero_grad()
        (loss(*train) + _DECAY * ((unit * directions).square().sum() + weights.square().sum())).backward()
        optimiser.step()
        if step % _CHECK_EVERY == 0:
            value, stale = loss(*validation).item(), stale + 1
            if value < lowest - 1e-4:
                best, lowest, stale = now(), value, 0
            if stale == _PATIENCE:
                break
    return best


def learn_residual(features: Floats, explained: Floats, task: Task, rank: int) -> Residual:
    """Fit a residual of some rank, starting from the directions in which the loss falls fastest, so with no seed."""
    train = task.split.train
    errors = task.targets(train) - torch.from_numpy(explained[train]).softmax(1).numpy()
    start = np.linalg.svd(errors.T @ features[train], full_matrices=False)[2][:rank]
    return fit_residual(features, explained, task, start, learn_directions=True)


def random_directions(rank: int, features: int, rng: np.random.Generator) -> Floats:
    """Draw orthonormal directions at random, as a control."""
    return np.linalg.qr(rng.standard_normal((features, min(rank, features))))[0].T
