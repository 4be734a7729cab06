"""What the leakage measures need from a concept bottleneck model."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from visaudit.arrays import Bools, Floats, Ints, booleans, finite_floats, require_shape
from visaudit.errors import InputError
from visaudit.stats.probes import fit_label_probe

MIN_HELD_OUT = 20


@dataclass(frozen=True)
class LeakageProblem:
    features: Floats  # Rows × dimensions, before the bottleneck.
    concept_scores: Floats  # Rows × concepts, as probabilities.
    concept_labels: Bools
    labels: Ints  # From 0, with none left out.
    train: Bools
    probe_c: float = 1.0  # The inverse L2 penalty of every classifier fitted to these rows.

    @classmethod
    def checked(
        cls,
        features: ArrayLike,
        concept_scores: ArrayLike,
        concept_labels: ArrayLike,
        labels: ArrayLike,
        train: ArrayLike,
        probe_c: float = 1.0,
    ) -> Self:
        features = finite_floats("features", features, (None, None))
        rows = len(features)
        scores = finite_floats("concept_scores", concept_scores, (rows, None))
        if scores.min() < 0 or scores.max() > 1:
            raise InputError(
                f"'concept_scores' runs from {scores.min():.3g} to {scores.max():.3g}, so it does not hold "
                "probabilities. Apply a sigmoid to logits"
            )
        truth = booleans("concept_labels", concept_labels, scores.shape)
        train = booleans("train", train, (rows,))
        if train.all() or not train.any():
            raise InputError("'train' is the same in every row. Mark some rows for training and hold out others")
        if (~train).sum() < MIN_HELD_OUT:
            raise InputError(
                f"'train' holds out {(~train).sum()} rows. Hold out at least {MIN_HELD_OUT}; a thousand is better"
            )
        return cls(features, scores, truth, _class_indices(labels, train), train, probe_c)

    @property
    def classes(self) -> int:
        return int(self.labels.max()) + 1

    def right_on_held_out(self, inputs: Floats | Bools) -> Bools:
        """Fit a fresh classifier of the label on the training rows of `inputs`; mark its held-out successes."""
        values = inputs.astype(np.float64)
        probe = fit_label_probe(values[self.train], self.labels[self.train], self.probe_c)
        return probe.logits(values[~self.train]).argmax(axis=1) == self.labels[~self.train]


def _class_indices(labels: ArrayLike, train: Bools) -> Ints:
    values = np.asarray(labels)
    require_shape("labels", values, train.shape)
    if values.dtype.kind == "f":
        finite_floats("labels", values, train.shape)
    names, indices = np.unique(values, return_inverse=True)
    if len(names) < 2:
        raise InputError("'labels' has only one class. Give rows from at least two")
    if len(untrained := np.setdiff1d(indices, indices[train])):
        raise InputError(f"class '{names[untrained[0]]}' has no training rows. Add some, or remove its rows")
    return indices
