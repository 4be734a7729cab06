"""Trains the 1–64–1 ReLU network that stands in for a function: full-batch Adam on the squared error.

With one input the network is linear between its 64 kinks. Each step's exact gradient therefore follows from running
sums over the sorted grid, in a time that does not depend on the number of points.
"""

from typing import NamedTuple

import numba
import numpy as np

from visaudit.arrays import Floats

POINTS, _UNITS, _STEPS, _RATE = 10_000, 64, 10_000, 0.01


class Network(NamedTuple):
    """A ReLU network with one input, one hidden layer and one output."""

    slopes: Floats
    biases: Floats
    weights: Floats
    offset: float

    def outputs(self, x: Floats) -> Floats:
        """Return the network's output at each input."""
        return (np.maximum(x[:, None] * self.slopes + self.biases, 0) * self.weights).sum(axis=1) + self.offset


def train_network(x: Floats, y: Floats, rng: np.random.Generator, steps: int = _STEPS) -> Network:
    """Fit a network to points whose `x` is ascending, from PyTorch's default initialisation."""
    values = np.concatenate([rng.uniform(-1, 1, 2 * _UNITS), rng.uniform(-1, 1, _UNITS + 1) / np.sqrt(_UNITS)])
    sums = np.cumsum(np.pad(np.stack([np.ones_like(x), x, x * x, y, x * y], axis=1), ((1, 0), (0, 0))), axis=0)
    _adam(values, np.ascontiguousarray(x), sums, steps)
    slopes, biases, weights = values[:-1].reshape(3, _UNITS)
    return Network(slopes, biases, weights, float(values[-1]))


@numba.njit(cache=True, nogil=True, error_model="numpy")
def _adam(values: Floats, x: Floats, sums: Floats, steps: int) -> None:
    mean, square, gradient = np.zeros(len(values)), np.zeros(len(values)), np.zeros(len(values))
    order, kinks, before = np.arange(_UNITS), np.zeros(_UNITS, np.int64), np.zeros((_UNITS, 2))
    for step in range(1, steps + 1):
        # The line on the far left, where only units with a negative slope are on.
        slope, level = 0.0, values[-1]
        for unit in range(_UNITS):
            unit_slope, bias, weight = values[unit], values[_UNITS + unit], values[2 * _UNITS + unit]
            kink, place = -bias / unit_slope, kinks[unit]
            while place < len(x) and x[place] < kink:
                place += 1
            while place > 0 and x[place - 1] >= kink:
                place -= 1
            kinks[unit] = place
            if unit_slope < 0:
                slope, level = slope + weight * unit_slope, level + weight * bias
        for rank in range(1, _UNITS):  # Kinks seldom change places, so an insertion sort has little to do.
            while rank > 0 and kinks[order[rank]] < kinks[order[rank - 1]]:
                order[rank], order[rank - 1] = order[rank - 1], order[rank]
                rank -= 1

        # Sums of the error, and of the error times x, up to each kink.
        error, moment, start = 0.0, 0.0, 0
        for rank in range(_UNITS + 1):
            end = kinks[order[rank]] if rank < _UNITS else len(x)
            count, first, second = end - start, sums[end, 1] - sums[start, 1], sums[end, 2] - sums[start, 2]
            error += slope * first + level * count - (sums[end, 3] - sums[start, 3])
            moment += slope * second + level * first - (sums[end, 4] - sums[start, 4])
            if rank < _UNITS:
                unit, start = order[rank], end
                before[unit, 0], before[unit, 1] = error, moment
                signed = values[2 * _UNITS + unit] * (-1.0 if values[unit] < 0 else 1.0)
                slope, level = slope + signed * values[unit], level + signed * values[_UNITS + unit]

        for unit in range(_UNITS):
            on_error, on_moment = before[unit, 0], before[unit, 1]
            if values[unit] >= 0:
                on_error, on_moment = error - on_error, moment - on_moment
            gradient[unit] = values[2 * _UNITS + unit] * on_moment
            gradient[_UNITS + unit] = values[2 * _UNITS + unit] * on_error
            gradient[2 * _UNITS + unit] = values[unit] * on_moment + values[_UNITS + unit] * on_error
        gradient[-1] = error

        rate, correction = _RATE / (1 - 0.9**step), 1 / (1 - 0.999**step)
        for index in range(len(values)):
            derivative = 2 * gradient[index] / len(x)
            mean[index] = 0.9 * mean[index] + 0.1 * derivative
            square[index] = 0.999 * square[index] + 0.001 * derivative * derivative
            values[index] -= rate * mean[index] / (np.sqrt(square[index] * correction) + 1e-8)
