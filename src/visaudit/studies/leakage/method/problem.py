"""What the leakage measures need from a concept bottleneck model, and the checks on it."""

from collections import Counter
from dataclasses import dataclass
from typing import Self, get_args

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import logit

from visaudit.arrays import Bools, Floats, Ints, booleans, finite_floats, require_shape
from visaudit.errors import InputError, unknown_name
from visaudit.stats.probes import fit_label_probe
from visaudit.studies.leakage.method.concepts import skipped_concepts
from visaudit.studies.leakage.settings import DEFAULT_HEAD_INPUT, HeadInput, LeakageSettings

MIN_HELD_OUT = 20
_DEFAULTS = LeakageSettings()
_CERTAIN = 1e-7  # Nearer than this to 0 or 1, single precision has lost the logit.


def score_logits(scores: Floats) -> Floats:
    """Return the logits of probabilities, kept finite at 0 and 1."""
    return logit(scores.clip(_CERTAIN, 1 - _CERTAIN))


@dataclass(frozen=True)
class LabelHead:
    """The bottleneck's linear classifier, which maps concept scores to the label."""

    weight: Floats  # Classes × concepts.
    offset: Floats  # Rows × classes: the bias, and whatever a side channel adds.
    takes: HeadInput

    @property
    def has_side_channel(self) -> bool:
        """Whether the head also reads features that bypass the concepts."""
        return bool(np.ptp(self.offset, axis=0).any())

    def inputs(self, scores: Floats) -> Floats:
        """Convert concept probabilities to the form that the head takes."""
        if self.takes == "binary":
            return (scores > 0.5).astype(np.float64)
        return score_logits(scores) if self.takes == "logits" else scores

    def inputs_for_truth(self, truth: Bools, training_scores: Floats) -> Floats:
        """Return the inputs that set each concept to its value in `truth`.

        A head on logits gets the 5th or 95th percentile of those it was trained on, as in Koh et al. (2020).
        """
        low, high = np.percentile(self.inputs(training_scores), [5, 95], axis=0) if self.takes == "logits" else (0, 1)
        return np.where(truth, high, low).astype(np.float64)


@dataclass(frozen=True)
class LeakageProblem:
    """A bottleneck's features and concept scores, with the true concepts and labels, in a row per image."""

    features: Floats  # Rows × dimensions, before the bottleneck.
    concept_scores: Floats  # Rows × concepts, as probabilities.
    concept_labels: Bools
    labels: Ints  # Class indices from 0, with none left out.
    train: Bools
    concept_names: tuple[str, ...]
    head: LabelHead | None = None
    standard_features: Floats | None = None  # From a backbone trained on the label alone.
    probe_c: float = _DEFAULTS.probe_c  # The inverse L2 penalty of every classifier fitted to these rows.

    @classmethod
    def checked(
        cls,
        features: ArrayLike,
        concept_scores: ArrayLike,
        concept_labels: ArrayLike,
        labels: ArrayLike,
        train: ArrayLike,
        *,
        concept_names: ArrayLike | None = None,
        head_weight: ArrayLike | None = None,
        head_bias: ArrayLike | None = None,
        head_input: ArrayLike = DEFAULT_HEAD_INPUT,
        standard_features: ArrayLike | None = None,
        probe_c: float = _DEFAULTS.probe_c,
    ) -> Self:
        """Build a problem from a user's arrays, or raise an `InputError` that names the faulty one."""
        features = finite_floats("features", features, (None, None))
        rows = len(features)
        scores = _probabilities(concept_scores, rows)
        truth = booleans("concept_labels", concept_labels, scores.shape)
        train = _split(train, rows)
        labels = _class_indices(labels, train)
        names = _names(concept_names, scores.shape[1])
        head = _head(head_weight, head_bias, head_input, (rows, int(labels.max()) + 1, len(names)))
        if standard_features is not None:
            standard_features = finite_floats("standard_features", standard_features, (rows, None))
        return cls(features, scores, truth, labels, train, names, head, standard_features, probe_c)

    @property
    def classes(self) -> int:
        """The number of classes."""
        return int(self.labels.max()) + 1

    @property
    def skipped(self) -> dict[str, str]:
        """The concepts that the per-concept measures leave out, with reasons. The other measures use their scores."""
        return skipped_concepts(self.concept_names, self.concept_labels, self.train)

    @property
    def usable(self) -> Bools:
        """A mask of the concepts that are not skipped."""
        skipped = self.skipped
        return np.array([name not in skipped for name in self.concept_names])

    def held_out_correct(self, inputs: Floats | Bools) -> Bools:
        """Fit a classifier of the label to the training rows of `inputs`, and mark the held-out rows it gets right."""
        values = np.asarray(inputs, dtype=np.float64)
        probe = fit_label_probe(values[self.train], self.labels[self.train], self.probe_c)
        return probe.logits(values[~self.train]).argmax(axis=1) == self.labels[~self.train]


def _probabilities(values: ArrayLike, rows: int) -> Floats:
    scores = finite_floats("concept_scores", values, (rows, None))
    if scores.min() < 0 or scores.max() > 1:
        raise InputError(
            f"'concept_scores' runs from {scores.min():.3g} to {scores.max():.3g}, so it does not hold "
            "probabilities. Apply a sigmoid to logits"
        )
    return scores


def _split(values: ArrayLike, rows: int) -> Bools:
    train = booleans("train", values, (rows,))
    if train.all() or not train.any():
        raise InputError("'train' is the same in every row. Mark some rows for training and hold out others")
    if (~train).sum() < MIN_HELD_OUT:
        raise InputError(
            f"'train' holds out {(~train).sum()} rows. Hold out at least {MIN_HELD_OUT}; a thousand is better"
        )
    return train


def _class_indices(labels: ArrayLike, train: Bools) -> Ints:
    values = np.asarray(labels)
    require_shape("labels", values, train.shape)
    if values.dtype.kind == "f" and (finite_floats("labels", values, train.shape) % 1).any():
        raise InputError("'labels' holds fractions. Give each row's class as a name or a whole number")
    names, indices = np.unique(_as_text(values) if values.dtype.kind == "S" else values, return_inverse=True)
    if len(names) < 2:
        raise InputError("'labels' has only one class. Give rows from at least two")
    if len(untrained := np.setdiff1d(indices, indices[train])):
        raise InputError(f"class '{names[untrained[0]]}' has no training rows. Add some, or remove its rows")
    return indices


def _as_text(values: ArrayLike) -> list[str]:
    items = np.ravel(values).tolist()
    return [item.decode(errors="replace") if isinstance(item, bytes) else str(item) for item in items]


def _names(values: ArrayLike | None, concepts: int) -> tuple[str, ...]:
    if values is None:
        return tuple(f"column {column}" for column in range(concepts))
    require_shape("concept_names", np.asarray(values), (concepts,))
    name, count = Counter(_as_text(values)).most_common(1)[0]
    if count > 1:
        raise InputError(f"'concept_names' has '{name}' {count} times. Give each concept a name of its own")
    return tuple(_as_text(values))


def _head(
    weight: ArrayLike | None, bias: ArrayLike | None, takes: ArrayLike, sizes: tuple[int, int, int]
) -> LabelHead | None:
    rows, classes, concepts = sizes
    if weight is None:
        if bias is not None:
            raise InputError("'head_bias' is given without 'head_weight'. Add the weights, or remove the bias")
        return None
    kinds: dict[str, HeadInput] = {kind: kind for kind in get_args(HeadInput)}
    if (kind := " ".join(_as_text(takes))) not in kinds:
        raise unknown_name("head_input", kind, kinds)
    if classes == 2 and np.shape(weight) == (1, concepts):  # One logit, for the second class, as in scikit-learn.
        weight = np.pad(finite_floats("head_weight", weight, (1, concepts)), ((1, 0), (0, 0)))
        bias = np.pad(finite_floats("head_bias", np.ravel(0 if bias is None else bias), (1,)), (1, 0))
    weight = finite_floats("head_weight", weight, (classes, concepts))
    bias = np.zeros(classes) if bias is None else bias
    offset = finite_floats("head_bias", bias, (rows, classes) if np.ndim(bias) == 2 else (classes,))
    return LabelHead(weight, np.broadcast_to(offset, (rows, classes)), kinds[kind])
