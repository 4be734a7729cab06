"""Linear probes on standardised features."""

from dataclasses import dataclass

import numpy as np
import torch

from visaudit.arrays import Bools, Floats, Ints
from visaudit.device import choose_device
from visaudit.stats.newton import Binary, Link, Multinomial, fit_logistic

_ROWS_AT_ONCE = 1024


@dataclass(frozen=True)
class Probe:
    """A fitted linear probe, with the mean and scale by which it standardises features."""

    mean: Floats
    scale: Floats
    weights: Floats  # Features × outputs, on the standardised scale.
    bias: Floats

    def logits(self, features: Floats) -> Floats:
        """Return the logits (rows × outputs) for features on their original scale."""
        return (features - self.mean) / self.scale @ self.weights + self.bias


def fit_concept_probes(features: Floats, concepts: Bools, c: float = 1.0, one_scale: bool = False) -> Probe:
    """Fit one L2-penalised logistic regression for each column of `concepts`, all together.

    `c` is the inverse strength of the penalty. `one_scale` divides all features by the same number, so that the weights
    are directions in the original feature space.
    """
    return _fit(features, concepts, Binary(), c, one_scale)


def fit_label_probe(features: Floats, labels: Ints, c: float = 1.0) -> Probe:
    """Fit a multinomial L2-penalised logistic regression. Every label from 0 to the largest must occur."""
    return _fit(features, labels[:, None] == np.arange(labels.max() + 1), Multinomial(), c)


def _fit(features: Floats, targets: Bools, link: Link, c: float, one_scale: bool = False) -> Probe:
    # Standardised in double precision, a part at a time, and fitted in single.
    parts = [slice(start, start + _ROWS_AT_ONCE) for start in range(0, len(features), _ROWS_AT_ONCE)]
    mean = features.mean(axis=0, dtype=np.float64)
    spread = np.sqrt(sum(np.square(features[part] - mean).sum(axis=0) for part in parts) / len(features))
    if one_scale:
        spread = np.full_like(spread, np.sqrt(np.square(spread).mean()))
    # A column that is constant but for rounding must not have that rounding scaled up into a signal.
    scale = np.where(spread > 1e-12 * np.abs(mean), spread, np.inf)
    standardised = np.empty(features.shape, dtype=np.float32)
    for part in parts:
        standardised[part] = (features[part] - mean) / scale
    # Apple's MPS has no eigendecomposition.
    device = chosen if (chosen := choose_device()).type == "cuda" else torch.device("cpu")
    weights, bias = fit_logistic(
        torch.from_numpy(standardised).to(device), torch.tensor(targets, device=device), link, c
    )
    return Probe(mean, scale, weights.cpu().double().numpy(), bias.cpu().double().numpy())
