"""Newton's method for L2-penalised logistic regressions that share one design matrix.

Every step is a product with that matrix, and one eigendecomposition preconditions all the problems.
"""

from dataclasses import dataclass
from typing import Protocol

import torch
from torch import Tensor

_MAX_STEPS = 200
_MAX_CONJUGATE_STEPS = 100
_MAX_HALVINGS = 30
_GRADIENT_TOLERANCE = 1e-6  # Per row of data.


class Link(Protocol):
    """How the columns of a rows × outputs matrix of logits turn into losses."""

    def per_problem(self, per_output: Tensor) -> Tensor:
        """Add up a value per output into a value per independent problem."""

    def loss(self, logits: Tensor, targets: Tensor) -> Tensor: ...

    def probabilities(self, logits: Tensor) -> Tensor: ...

    def curvature(self, probabilities: Tensor, change: Tensor) -> Tensor:
        """The loss's Hessian in the logits, applied to a change of the logits."""


class Binary:
    """Each column is a problem of its own."""

    def per_problem(self, per_output: Tensor) -> Tensor:
        return per_output

    def loss(self, logits: Tensor, targets: Tensor) -> Tensor:
        return torch.nn.functional.binary_cross_entropy_with_logits(logits, targets, reduction="none").sum(0)

    def probabilities(self, logits: Tensor) -> Tensor:
        return logits.sigmoid()

    def curvature(self, probabilities: Tensor, change: Tensor) -> Tensor:
        return probabilities * (1 - probabilities) * change


class Multinomial:
    """The columns are the classes of one problem."""

    def per_problem(self, per_output: Tensor) -> Tensor:
        return per_output.sum(0, keepdim=True)

    def loss(self, logits: Tensor, targets: Tensor) -> Tensor:
        return -(targets * logits.log_softmax(1)).sum().reshape(1)

    def probabilities(self, logits: Tensor) -> Tensor:
        return logits.softmax(1)

    def curvature(self, probabilities: Tensor, change: Tensor) -> Tensor:
        weighted = probabilities * change
        return weighted - probabilities * weighted.sum(1, keepdim=True)


def fit_logistic(centred: Tensor, targets: Tensor, link: Link, c: float) -> tuple[Tensor, Tensor]:
    """Minimise Σ loss + ‖weights‖² / 2c with a free intercept. Returns weights (features × outputs) and bias."""
    eigenvalues, basis = torch.linalg.eigh(centred.T @ centred)
    # The penalty keeps the solution at zero along directions in which the data does not vary.
    varies = eigenvalues > 1e-10 * eigenvalues.max()
    basis = basis[:, varies]
    design = torch.cat([centred @ basis, centred.new_ones(len(centred), 1)], dim=1)
    penalty = centred.new_full((design.shape[1], 1), 1 / c)
    penalty[-1] = 0
    solution = _Objective(design, targets, penalty, link).minimise()
    return basis @ solution[:-1], solution[-1]


@dataclass(frozen=True)
class _Objective:
    design: Tensor  # Its columns are orthogonal, so the Hessian is close to diagonal.
    targets: Tensor
    penalty: Tensor
    link: Link

    def minimise(self) -> Tensor:
        weights = self.design.new_zeros(self.design.shape[1], self.targets.shape[1])
        logits = torch.zeros_like(self.targets)
        for _ in range(_MAX_STEPS):
            probabilities = self.link.probabilities(logits)
            gradient = self.design.T @ (probabilities - self.targets) + self.penalty * weights
            unsolved = self._dot(gradient, gradient).sqrt() > _GRADIENT_TOLERANCE * len(self.design)
            if not unsolved.any():
                return weights
            step = self._newton_step(probabilities, gradient * unsolved)
            change = self.design @ step
            length = self._step_length(weights, logits, step, change, self._dot(gradient, step))
            weights, logits = weights + length * step, logits + length * change
        raise ArithmeticError(f"logistic regression did not converge in {_MAX_STEPS} Newton steps")

    def _dot(self, first: Tensor, second: Tensor) -> Tensor:
        return self.link.per_problem((first * second).sum(0))

    def _value(self, weights: Tensor, logits: Tensor) -> Tensor:
        return self.link.loss(logits, self.targets) + self._dot(weights, self.penalty * weights) / 2

    def _newton_step(self, probabilities: Tensor, gradient: Tensor) -> Tensor:
        """Preconditioned conjugate gradients, stopped once each residual has shrunk about fivefold."""
        tiny = torch.finfo(gradient.dtype).tiny
        diagonal = self.design.square().T @ (probabilities * (1 - probabilities)) + self.penalty + 1e-12
        step, residual = torch.zeros_like(gradient), -gradient
        direction = residual / diagonal
        size = self._dot(residual, direction)
        goal = 0.05 * size
        for _ in range(_MAX_CONJUGATE_STEPS):
            curved = self.design.T @ self.link.curvature(probabilities, self.design @ direction)
            curved += self.penalty * direction
            length = (size > goal) * size / self._dot(direction, curved).clamp_min(tiny)
            step, residual = step + length * direction, residual - length * curved
            scaled = residual / diagonal
            previous, size = size, self._dot(residual, scaled)
            if (size <= goal).all():
                break
            direction = scaled + size / previous.clamp_min(tiny) * direction
        return step

    def _step_length(self, weights: Tensor, logits: Tensor, step: Tensor, change: Tensor, slope: Tensor) -> Tensor:
        start, length = self._value(weights, logits), torch.ones_like(slope)
        for _ in range(_MAX_HALVINGS):
            too_long = self._value(weights + length * step, logits + length * change) > start + 1e-4 * length * slope
            if not too_long.any():
                break
            length = torch.where(too_long, length / 2, length)
        return length
