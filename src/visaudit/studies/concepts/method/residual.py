"""ELUDE's second step: what the concepts leave unexplained, as a low-rank linear function of the features."""

from typing import NamedTuple

import numpy as np
import torch

from visaudit.arrays import Floats
from visaudit.studies.concepts.method.problem import Task

_STEPS, _CHECK_EVERY, _PATIENCE, _RATE, _DECAY = 400, 10, 4, 0.03, 1e-3


class Residual(NamedTuple):
    directions: Floats  # U: rank × features.
    weights: Floats  # V: rank × classes.

    def logits(self, features: Floats) -> Floats:
        return features @ self.directions.T @ self.weights

    def ordered(self, features: Floats) -> "Residual":
        """The same function. Any mixture of its directions would do, so take them uncorrelated, strongest first."""
        weights = self.weights - self.weights.mean(axis=1, keepdims=True)
        axes = np.linalg.svd(np.linalg.qr(features @ self.directions.T, mode="r") @ weights, full_matrices=False)[2]
        axes *= np.sign(axes[np.arange(len(axes)), np.abs(axes).argmax(axis=1)])[:, None]
        return Residual(axes @ weights.T @ self.directions, axes)


def fit_residual(features: Floats, explained: Floats, task: Task, start: Floats, learn_directions: bool) -> Residual:
    """Adam on the cross-entropy of `explained` + VᵀUf, from U = `start` and V = 0, up to its best validation loss."""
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
    weights = torch.zeros(len(start), task.ways, requires_grad=True)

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
    """From the directions in which the loss falls fastest, so that no seed is needed."""
    train = task.split.train
    errors = task.targets(train) - torch.from_numpy(explained[train]).softmax(1).numpy()
    start = np.linalg.svd(errors.T @ features[train], full_matrices=False)[2][:rank]
    return fit_residual(features, explained, task, start, learn_directions=True)


def random_directions(rank: int, features: int, rng: np.random.Generator) -> Floats:
    return np.linalg.qr(rng.standard_normal((features, min(rank, features))))[0].T
