"""Static leakage: how much of the label can still be decoded once the concepts are regressed out."""

from dataclasses import dataclass

import numpy as np

from visaudit.arrays import Bools, Floats
from visaudit.leakage.problem import LeakageProblem
from visaudit.stats.inference import share_interval
from visaudit.stats.regression import fit_affine

_EPSILON = 1e-8
_BOOTSTRAP_SAMPLES = 1000


@dataclass(frozen=True)
class Estimate:
    value: float
    interval: tuple[float, float]


@dataclass(frozen=True)
class StaticLeakage:
    accuracy: dict[str, Estimate]  # full, soft, hard, residual
    score: Estimate
    controls: dict[str, Estimate]  # shuffled, random_subspace
    chance: float
    informative: bool  # Whether the features beat always guessing the commonest class. If not, ℓ means nothing.


def static_leakage(problem: LeakageProblem, seed: int) -> StaticLeakage:
    """ℓ = (residual accuracy − chance) / (full accuracy − chance), beside removals that mean nothing."""
    rng = np.random.default_rng(seed)
    features, train = problem.features, problem.train
    hard = problem.concept_scores > 0.5
    inputs: dict[str, Floats | Bools] = {
        "full": features,
        "soft": problem.concept_scores,
        "hard": hard,
        "residual": regress_out(features, hard, train),
    }
    rank = int(np.linalg.matrix_rank(hard[train] - hard[train].mean(axis=0)))
    controls = {
        "shuffled": regress_out(features, rng.permutation(hard), train),
        "random_subspace": _without_random_subspace(features, rank, rng),
    }
    right = {name: problem.right_on_held_out(values) for name, values in (inputs | controls).items()}

    chance, held_out = 1 / problem.classes, int((~train).sum())
    resamples = rng.integers(held_out, size=(_BOOTSTRAP_SAMPLES, held_out))

    def score(name: str) -> Estimate:
        def ratio(rows: slice | np.ndarray) -> Floats:
            return (right[name][rows].mean(-1) - chance) / (right["full"][rows].mean(-1) - chance + _EPSILON)

        low, high = np.quantile(ratio(resamples), [0.025, 0.975])
        return Estimate(float(ratio(slice(None))), (float(low), float(high)))

    accuracy = {
        name: Estimate(float(right[name].mean()), share_interval(int(right[name].sum()), held_out)) for name in inputs
    }
    informative = bool(accuracy["full"].interval[0] > np.bincount(problem.labels[~train]).max() / held_out)
    return StaticLeakage(accuracy, score("residual"), {name: score(name) for name in controls}, chance, informative)


def regress_out(features: Floats, concepts: Bools, train: Bools) -> Floats:
    """What least squares on the concepts, fitted on the training rows, leaves of the features."""
    regressors = concepts.astype(np.float64)
    return _drop_rounding(features - fit_affine(regressors[train], features[train])(regressors), features)


def _without_random_subspace(features: Floats, rank: int, rng: np.random.Generator) -> Floats:
    basis, _ = np.linalg.qr(rng.standard_normal((features.shape[1], rank)))
    return _drop_rounding(features - features @ basis @ basis.T, features)


def _drop_rounding(residual: Floats, features: Floats) -> Floats:
    """Rounding error still depends on the label, and a probe would standardise it back into a signal."""
    spread = features.std(axis=0)
    return residual * ((spread > 0) & (residual.std(axis=0) > 1e-6 * spread))
