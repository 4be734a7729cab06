"""Linear probes on standardised features."""

from dataclasses import dataclass

import numpy as np
import torch

from visaudit.arrays import Bools, Floats, Ints
from visaudit.stats.newton import Binary, Link, Multinomial, fit_logistic


@dataclass(frozen=True)
class Probe:
    mean: Floats
    scale: Floats
    weights: Floats  # Features × outputs, on the standardised scale.
    bias: Floats

    def logits(self, features: Floats) -> Floats:
        return (features - self.mean) / self.scale @ self.weights + self.bias


def fit_concept_probes(features: Floats, concepts: Bools, c: float = 1.0) -> Probe:
    """One L2 logistic regression for each column of `concepts`, all fitted together."""
    return _fit(features, concepts, Binary(), c)


def fit_label_probe(features: Floats, labels: Ints, c: float = 1.0) -> Probe:
    """A multinomial L2 logistic regression. Every label from 0 to the largest must occur."""
    return _fit(features, np.eye(labels.max() + 1, dtype=bool)[labels], Multinomial(), c)


def _fit(features: Floats, targets: Bools, link: Link, c: float) -> Probe:
    features = np.asarray(features, dtype=np.float64)
    mean, spread = features.mean(axis=0), features.std(axis=0)
    # A column that is constant but for rounding must not have that rounding scaled up into a signal.
    scale = np.where(spread > 1e-12 * np.abs(mean), spread, np.inf)
    standardised = torch.from_numpy((features - mean) / scale)
    weights, bias = fit_logistic(standardised, torch.from_numpy(targets.astype(np.float64)), link, c)
    return Probe(mean, scale, weights.numpy(), bias.numpy())
