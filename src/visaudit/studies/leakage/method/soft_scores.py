"""Do the soft concept scores say more about the label than the true concepts do?

Refitting one classifier on concepts and scores together drowns a leak in the noise of hundreds of new columns. So the
true concepts' classifier stays as it is, and evidence from the scores is added to its logits. That evidence is first
cleared of all that the true concepts predict of it, so mere noise can only make the log-loss, which is convex, worse.
"""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax, softmax

from visaudit.arrays import Bools, Floats, Ints
from visaudit.stats.inference import mean_interval, mean_p_value
from visaudit.stats.probes import fit_label_probe
from visaudit.stats.regression import column_space
from visaudit.studies.leakage.method.interactions import common_patterns, screen_interactions
from visaudit.studies.leakage.method.problem import LeakageProblem
from visaudit.studies.leakage.method.scramble import normal_ranks

LEVEL = 0.01
_DECIDED_FROM = 0.99
_MOST_PRODUCTS, _ROWS_PER_CLEARED_PAIR = 20, 12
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
    concepts, labels = problem.concept_labels, problem.labels[~problem.train]
    # Scores get no credit for merely combining true concepts.
    truth = np.hstack([concepts, common_patterns(concepts, problem.train)])
    logits = _fitted_logits(problem, truth)
    pairs = screen_interactions(concepts[problem.train].astype(np.float64), None, _misses(problem, logits))
    cleared = max(_MOST_PRODUCTS, len(concepts) // _ROWS_PER_CLEARED_PAIR)
    products = concepts[:, pairs.first[:cleared]] & concepts[:, pairs.second[:cleared]]
    if pairs.beyond_chance:
        logits = _fitted_logits(problem, np.hstack([truth, products[:, : min(pairs.beyond_chance, _MOST_PRODUCTS)]]))

    folds = np.random.default_rng(seed).permutation(len(labels)) % _FOLDS
    base, evidence = logits[~problem.train], _evidence(problem, np.hstack([truth, products]), logits, folds)
    before, after = (_blend(np.stack(sources), labels, folds) for sources in ([base], [base, *evidence]))
    right_before, right_after = (prediction.argmax(axis=1) == labels for prediction in (before, after))
    loss_before, loss_after = (-prediction[np.arange(len(labels)), labels] for prediction in (before, after))
    p_value = mean_p_value(loss_before - loss_after)
    # A rare class does not count as decided for being rare.
    decided = 1 - right_before.mean() <= min(1 - _DECIDED_FROM, (1 - np.bincount(labels).max() / len(labels)) / 2)
    return SoftScoreTest(
        leak=None if decided else p_value <= LEVEL,
        accuracy_true=float(right_before.mean()),
        accuracy_with_scores=float(right_after.mean()),
        gain_interval=mean_interval(right_after.astype(np.float64) - right_before),
        log_loss_true=float(loss_before.mean()),
        log_loss_with_scores=float(loss_after.mean()),
        p_value=p_value,
    )


def _fitted_logits(problem: LeakageProblem, inputs: Bools) -> Floats:
    values = inputs.astype(np.float64)
    return fit_label_probe(values[problem.train], problem.labels[problem.train], problem.probe_c).logits(values)


def _misses(problem: LeakageProblem, logits: Floats) -> Floats:
    return np.eye(problem.classes)[problem.labels[problem.train]] - softmax(logits[problem.train], axis=1)


def _evidence(problem: LeakageProblem, truth: Bools, logits: Floats, folds: Ints) -> list[Floats]:
    """Held-out logits from each score's height, confidence and square, and from its products with concepts."""
    train, present, classes = problem.train, problem.concept_labels, np.eye(problem.classes)[problem.labels]
    explained = column_space(np.column_stack([truth, np.ones(len(truth))]))
    known = column_space(np.column_stack([truth[train], np.ones(train.sum())]))
    surprise = classes[train] - known @ (known.T @ classes[train])

    def cleared(values: Floats, sides: Bools) -> Floats:
        surplus = _centred(values - explained @ (explained.T @ values), sides, train)
        return surplus * (surplus.std(axis=0) > 1e-6)

    ranks = normal_ranks(problem.concept_scores, present)
    height = cleared(ranks, present)
    sources = [height, cleared(np.where(present, ranks, -ranks), present), cleared(np.square(height) / 2**0.5, present)]
    pairs = screen_interactions(height[train], present[train].astype(np.float64), _misses(problem, logits))
    if count := min(pairs.beyond_chance, _MOST_PRODUCTS):
        sides = present[:, pairs.second[:count]]
        sources.append(cleared(height[:, pairs.first[:count]] * 2 * (sides - sides.mean(axis=0)), sides))

    # A model that has memorised its training rows leaks only on the others, so each fold also learns from the rest.
    held, misses = height[~train], classes[~train] - softmax(logits[~train], axis=1)
    across = np.empty_like(misses)
    for own in folds == np.arange(_FOLDS)[:, None]:
        across[own] = held[own] @ _discriminant(held[~own], misses[~own])
    return [across, *(source[~train] @ _discriminant(source[train], surprise) for source in sources)]


def _discriminant(surplus: Floats, surprise: Floats) -> Floats:
    """The weights of linear discriminant analysis. `surprise` is each row's class, less what its concepts predict."""
    gram = surprise.T @ surprise + _CLASS_RIDGE * np.eye(surprise.shape[1])
    class_means = np.linalg.solve(gram, surprise.T @ surplus)
    noise = surplus - surprise @ class_means
    return np.linalg.solve(noise.T @ noise / len(noise) + _COVARIANCE_RIDGE * np.eye(noise.shape[1]), class_means.T)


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
