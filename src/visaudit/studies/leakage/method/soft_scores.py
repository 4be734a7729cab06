"""Do the soft concept scores say more about the label than the true concepts do?

Refitting one classifier on concepts and scores together drowns a leak in the noise of hundreds of new columns. So the
true concepts' classifier stays as it is, and evidence from the scores is added to its logits. That evidence is first
cleared of all that the true concepts predict of it, so mere noise can only make the log-loss, which is convex, worse.
"""

from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax, softmax
from scipy.stats import chi2

from visaudit.arrays import Bools, Floats, Ints
from visaudit.settings import DEFAULT_SEED
from visaudit.stats.inference import mean_interval, mean_p_value
from visaudit.stats.probes import fit_label_probe
from visaudit.stats.regression import column_space
from visaudit.studies.leakage.method.problem import LeakageProblem
from visaudit.studies.leakage.method.results import SoftScoreTest
from visaudit.studies.leakage.method.scramble import normal_ranks

LEVEL = 0.01
_DECIDED_FROM = 0.99
_MOST_PRODUCTS, _ROWS_PER_CLEARED_PAIR = 20, 12
_MOST_PATTERNS, _FEWEST_ROWS_PER_PATTERN = 256, 3
_SCREENING_LEVEL = 0.01
_FOLDS = 5
_CLASS_RIDGE, _COVARIANCE_RIDGE = 5.0, 0.2  # In rows, and in units of a score's variance.


def soft_score_test(problem: LeakageProblem, seed: int = DEFAULT_SEED) -> SoftScoreTest:
    """Test whether adding the concept scores to the true concepts lowers the held-out log-loss of the label."""
    concepts, labels = problem.concept_labels, problem.labels[~problem.train]
    # Scores get no credit for merely combining true concepts.
    truth = np.hstack([concepts, common_patterns(concepts, problem.train)])
    logits = _fitted_logits(problem, truth)
    pairs = screen_interactions(concepts[problem.train].astype(np.float64), None, _prediction_errors(problem, logits))
    cleared = max(_MOST_PRODUCTS, len(concepts) // _ROWS_PER_CLEARED_PAIR)
    products = concepts[:, pairs.first[:cleared]] & concepts[:, pairs.second[:cleared]]
    if pairs.beyond_chance:
        logits = _fitted_logits(problem, np.hstack([truth, products[:, : min(pairs.beyond_chance, _MOST_PRODUCTS)]]))

    folds = np.random.default_rng(seed).permutation(len(labels)) % _FOLDS
    base, evidence = logits[~problem.train], _evidence(problem, np.hstack([truth, products]), logits, folds)
    before, after = (_blend(np.stack(sources), labels, folds) for sources in ([base], [base, *evidence]))
    correct_before, correct_after = (prediction.argmax(axis=1) == labels for prediction in (before, after))
    loss_before, loss_after = (-prediction[np.arange(len(labels)), labels] for prediction in (before, after))
    p_value = mean_p_value(loss_before - loss_after)
    # A rare class does not count as decided for being rare.
    decided = 1 - correct_before.mean() <= min(1 - _DECIDED_FROM, (1 - np.bincount(labels).max() / len(labels)) / 2)
    return SoftScoreTest(
        leak=None if decided else p_value <= LEVEL,
        accuracy_true=float(correct_before.mean()),
        accuracy_with_scores=float(correct_after.mean()),
        gain_interval=mean_interval(correct_after.astype(np.float64) - correct_before),
        log_loss_true=float(loss_before.mean()),
        log_loss_with_scores=float(loss_after.mean()),
        p_value=p_value,
        log_loss_drop_interval=mean_interval(loss_before - loss_after),
    )


class Interactions(NamedTuple):
    """Pairs of columns from two matrices, ordered by how much their product says about the label."""

    first: Ints
    second: Ints
    beyond_chance: int  # How many of the leading pairs are significant.


def common_patterns(concepts: Bools, train: Bools) -> Bools:
    """Return an indicator column for each frequent combination of all the concepts."""
    _, pattern = np.unique(concepts, axis=0, return_inverse=True)
    counts = np.bincount(pattern[train])
    commonest = np.argsort(-counts, kind="stable")[:_MOST_PATTERNS]
    return pattern[:, None] == commonest[counts[commonest] >= _FEWEST_ROWS_PER_PATTERN]


def screen_interactions(first: Floats, second: Floats | None, errors: Floats) -> Interactions:
    """Rank the products of two matrices' columns by a score test against a classifier's prediction errors.

    Without `second`, the pairs are those within `first`.
    """
    left, right = (
        (part - part.mean(axis=0)).astype(np.float32) for part in (first, first if second is None else second)
    )
    errors, classes = errors.astype(np.float32), errors.shape[1]
    observed = sum(np.square((left * error[:, None]).T @ right) for error in errors.T)
    expected = (np.square(left) * np.square(errors).sum(axis=1, keepdims=True)).T @ np.square(right)
    rows, columns = np.triu_indices(len(expected), 1) if second is None else np.indices(expected.shape).reshape(2, -1)
    statistic = ((classes - 1) * observed / np.maximum(expected, 1e-12))[rows, columns]
    order = np.argsort(-statistic, kind="stable")
    return Interactions(
        rows[order],
        columns[order],
        int((statistic > chi2.isf(_SCREENING_LEVEL / max(1, len(rows)), classes - 1)).sum()),
    )


def _fitted_logits(problem: LeakageProblem, inputs: Bools) -> Floats:
    values = inputs.astype(np.float64)
    return fit_label_probe(values[problem.train], problem.labels[problem.train], problem.probe_c).logits(values)


def _prediction_errors(problem: LeakageProblem, logits: Floats) -> Floats:
    return np.eye(problem.classes)[problem.labels[problem.train]] - softmax(logits[problem.train], axis=1)


def _evidence(problem: LeakageProblem, truth: Bools, logits: Floats, folds: Ints) -> list[Floats]:
    """Return held-out logits from each score's rank, confidence and square, and from its products with concepts."""
    train, present, classes = problem.train, problem.concept_labels, np.eye(problem.classes)[problem.labels]
    explained = column_space(np.column_stack([truth, np.ones(len(truth))]))
    known = column_space(np.column_stack([truth[train], np.ones(train.sum())]))
    class_residuals = classes[train] - known @ (known.T @ classes[train])

    def cleared(values: Floats, sides: Bools) -> Floats:
        score_residuals = _centred(values - explained @ (explained.T @ values), sides, train)
        return score_residuals * (score_residuals.std(axis=0) > 1e-6)

    ranks = normal_ranks(problem.concept_scores, present)
    height = cleared(ranks, present)
    sources = [height, cleared(np.where(present, ranks, -ranks), present), cleared(np.square(height) / 2**0.5, present)]
    pairs = screen_interactions(height[train], present[train].astype(np.float64), _prediction_errors(problem, logits))
    if count := min(pairs.beyond_chance, _MOST_PRODUCTS):
        sides = present[:, pairs.second[:count]]
        sources.append(cleared(height[:, pairs.first[:count]] * 2 * (sides - sides.mean(axis=0)), sides))

    # A model that has memorised its training rows leaks only on the others, so each fold also learns from the rest.
    held, errors = height[~train], classes[~train] - softmax(logits[~train], axis=1)
    across = np.empty_like(errors)
    for in_fold in folds == np.arange(_FOLDS)[:, None]:
        across[in_fold] = held[in_fold] @ _discriminant(held[~in_fold], errors[~in_fold])
    return [across, *(source[~train] @ _discriminant(source[train], class_residuals) for source in sources)]


def _discriminant(score_residuals: Floats, class_residuals: Floats) -> Floats:
    """Return the weights of linear discriminant analysis, for scores and classes less what the concepts predict."""
    gram = class_residuals.T @ class_residuals + _CLASS_RIDGE * np.eye(class_residuals.shape[1])
    class_means = np.linalg.solve(gram, class_residuals.T @ score_residuals)
    noise = score_residuals - class_residuals @ class_means
    return np.linalg.solve(noise.T @ noise / len(noise) + _COVARIANCE_RIDGE * np.eye(noise.shape[1]), class_means.T)


def _centred(values: Floats, present: Bools, train: Bools) -> Floats:
    """Centre within each split and true value, since a model is surer of the rows that it was trained on."""
    result = values.copy()
    for split in (train[:, None], ~train[:, None]):
        for group in (split & present, split & ~present):
            result -= group * (values * group).sum(axis=0) / np.maximum(group.sum(axis=0), 1)
    return result


def _blend(sources: Floats, labels: Ints, folds: Ints) -> Floats:
    """Return log-probabilities from a weighted sum of sources × rows × classes, with cross-fitted weights."""
    start = np.eye(len(sources))[0]

    def loss(weights: Floats, logits: Floats, targets: Bools) -> tuple[float, Floats]:
        predicted = log_softmax(np.tensordot(weights, logits, 1), axis=1)
        # The slight pull keeps weights finite where every row is predicted rightly.
        value = -predicted[targets].sum() + np.square(weights - start).sum() / 2
        return value, np.tensordot(logits, np.exp(predicted) - targets, 2) + weights - start

    targets, blended = labels[:, None] == np.arange(sources.shape[2]), np.empty(sources.shape[1:])
    for fold in range(_FOLDS):
        in_fold = folds == fold
        arguments = (np.ascontiguousarray(sources[:, ~in_fold]), targets[~in_fold])
        weights = minimize(
            loss, start, arguments, "L-BFGS-B", jac=True, bounds=[(1e-3, None), *[(0, None)] * (len(start) - 1)]
        ).x
        blended[in_fold] = log_softmax(np.tensordot(weights, sources[:, in_fold], 1), axis=1)
    return blended
