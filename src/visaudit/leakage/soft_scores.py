"""Do the soft concept scores say more about the label than the true concepts do?

Refitting one classifier on concepts and scores together drowns a leak in the noise of hundreds of new columns. So the
true concepts' classifier stays as it is, and evidence from the scores is added to its logits. That evidence averages
zero whatever the true concepts are, so mere noise can only make the log-loss, which is convex, worse.
"""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax, ndtri
from scipy.stats import rankdata

from visaudit.arrays import Bools, Floats, Ints
from visaudit.leakage.problem import LeakageProblem
from visaudit.stats.inference import mean_interval, mean_p_value
from visaudit.stats.regression import column_space

LEVEL = 0.01
_DECIDED_FROM = 0.99
_MOST_PATTERNS, _FEWEST_ROWS_PER_PATTERN = 256, 3
_FOLDS = 5
_CLASS_RIDGE, _COVARIANCE_RIDGE = 5.0, 0.2  # In rows, and in units of a score's variance.


@dataclass(frozen=True)
class SoftScoreTest:
    leak: bool | None  # None where the true concepts already decide the label, so no leak could show.
    accuracy_true: float
    accuracy_with_scores: float
    gain_interval: tuple[float, float]
    log_loss_true: float
    log_loss_with_scores: float
    p_value: float  # Paired, on the log-loss.


def soft_score_test(problem: LeakageProblem, seed: int = 0) -> SoftScoreTest:
    truth = np.hstack([problem.concept_labels, _common_patterns(problem)])
    labels, base = problem.labels[~problem.train], problem.held_out_logits(truth)
    folds = np.random.default_rng(seed).permutation(len(labels)) % _FOLDS
    before, after = (
        _blend(np.stack(sources), labels, folds) for sources in ([base], [base, *_evidence(problem, truth)])
    )
    right_before, right_after = (prediction.argmax(axis=1) == labels for prediction in (before, after))
    loss_before, loss_after = (-prediction[np.arange(len(labels)), labels] for prediction in (before, after))
    p_value = mean_p_value(loss_before - loss_after)
    return SoftScoreTest(
        leak=None if right_before.mean() >= _DECIDED_FROM else p_value <= LEVEL,
        accuracy_true=float(right_before.mean()),
        accuracy_with_scores=float(right_after.mean()),
        gain_interval=mean_interval(right_after.astype(np.float64) - right_before),
        log_loss_true=float(loss_before.mean()),
        log_loss_with_scores=float(loss_after.mean()),
        p_value=p_value,
    )


def _common_patterns(problem: LeakageProblem) -> Bools:
    """A column per frequent combination of true concepts, so that scores get no credit for merely combining them."""
    _, pattern = np.unique(problem.concept_labels, axis=0, return_inverse=True)
    counts = np.bincount(pattern[problem.train])
    commonest = np.argsort(-counts, kind="stable")[:_MOST_PATTERNS]
    return pattern[:, None] == commonest[counts[commonest] >= _FEWEST_ROWS_PER_PATTERN]


def _evidence(problem: LeakageProblem, truth: Bools) -> list[Floats]:
    """Held-out logits from how high each score is, and from how confident, beyond what the true concepts explain."""
    train, present = problem.train, problem.concept_labels
    explained = column_space(np.column_stack([truth, np.ones(len(truth))]))
    # Only the training rows' labels are used.
    known = column_space(np.column_stack([truth[train], np.ones(train.sum())]))
    classes = np.eye(problem.classes)[problem.labels[train]]
    surprise = classes - known @ (known.T @ classes)
    height = _normal_ranks(problem.concept_scores, present)

    evidence = []
    for values in (height, np.where(present, height, -height)):
        surplus = _centred(values - explained @ (explained.T @ values), present, train)
        surplus *= surplus.std(axis=0) > 1e-6
        # Linear discriminant analysis, given the true concepts.
        gram = surprise.T @ surprise + _CLASS_RIDGE * np.eye(problem.classes)
        class_means = np.linalg.solve(gram, surprise.T @ surplus[train])
        noise = surplus[train] - surprise @ class_means
        covariance = noise.T @ noise / len(noise) + _COVARIANCE_RIDGE * np.eye(noise.shape[1])
        evidence.append(surplus[~train] @ np.linalg.solve(covariance, class_means.T))
    return evidence


def _normal_ranks(scores: Floats, present: Bools) -> Floats:
    """Among the rows with the same true value, so that a leak shows however near 0 or 1 the scores are."""
    ranks = rankdata(scores + 2 * present, axis=0)
    absent = (~present).sum(axis=0)
    return ndtri((ranks - present * absent - 0.5) / np.where(present, len(scores) - absent, absent))


def _centred(values: Floats, present: Bools, train: Bools) -> Floats:
    """Within each split and true value, since a model is surer of the rows that it was trained on."""
    result = values.copy()
    for split in (train[:, None], ~train[:, None]):
        for group in (split & present, split & ~present):
            result -= group * (values * group).sum(axis=0) / np.maximum(group.sum(axis=0), 1)
    return result


def _blend(sources: Floats, labels: Ints, folds: Ints) -> Floats:
    """Log-probabilities from a weighted sum of sources × rows × classes. Other folds choose each row's weights."""
    start = np.eye(len(sources))[0]

    def loss(weights: Floats, logits: Floats, wanted: Bools) -> tuple[float, Floats]:
        predicted = log_softmax(np.tensordot(weights, logits, 1), axis=1)
        # The slight pull keeps weights finite where every row is predicted rightly.
        value = -predicted[wanted].sum() + np.square(weights - start).sum() / 2
        return value, np.tensordot(logits, np.exp(predicted) - wanted, 2) + weights - start

    wanted, blended = labels[:, None] == np.arange(sources.shape[2]), np.empty(sources.shape[1:])
    for fold in range(_FOLDS):
        own = folds == fold
        arguments = (np.ascontiguousarray(sources[:, ~own]), wanted[~own])
        weights = minimize(
            loss, start, arguments, "L-BFGS-B", jac=True, bounds=[(1e-3, None), *[(0, None)] * (len(start) - 1)]
        ).x
        blended[own] = log_softmax(np.tensordot(weights, sources[:, own], 1), axis=1)
    return blended
