"""Static leakage: how much of the label can still be decoded once the concepts are taken out of the features."""

from collections.abc import Callable, Collection

import numpy as np

from visaudit.arrays import Bools, Floats
from visaudit.stats.inference import share_interval
from visaudit.studies.leakage.method.problem import LeakageProblem
from visaudit.studies.leakage.method.residuals import concept_signal, erase_with_leace, remove, without_random_subspace
from visaudit.studies.leakage.method.results import Estimate, StaticLeakage
from visaudit.studies.leakage.settings import LeakageSettings, Removal

_DEFAULTS = LeakageSettings()
_EPSILON = 1e-8
_BOOTSTRAP_SAMPLES = 20_000


def static_leakage(
    problem: LeakageProblem, seed: int, removal: Removal = _DEFAULTS.remove, alternatives: Collection[Removal] = ()
) -> StaticLeakage:
    """Return the leakage score ℓ (Cockayne 2026) with its controls.

    ℓ = (residual accuracy − chance) / (full accuracy − chance), where each accuracy is that of a fresh linear
    classifier: on the features without the concepts, and on the whole features.
    """
    rng, correct = np.random.default_rng(seed), problem.held_out_correct
    features, signal, chance = problem.features, concept_signal(problem, removal), 1 / problem.classes
    residual = remove(problem, features, signal, removal)
    hits = {
        "full": correct(features),
        "soft": correct(problem.concept_scores),
        "hard": correct(problem.concept_scores > 0.5),
        "residual": correct(residual.features),
    }

    def score(after: Bools, before: Bools = hits["full"]) -> Estimate:
        return _paired_bootstrap(after, before, lambda rest, full: (rest - chance) / (full - chance + _EPSILON), seed)

    def score_of(other: Removal) -> Estimate:
        if other == removal:
            return score(hits["residual"])
        return score(correct(remove(problem, features, concept_signal(problem, other), other).features))

    by_removal = {other: score_of(other) for other in dict.fromkeys([removal, "true", *alternatives])}
    controls = {
        "shuffled": score(correct(remove(problem, features, rng.permutation(signal), removal).features)),
        "random_subspace": score(correct(without_random_subspace(features, residual.rank, rng))),
    }
    comparisons = {"leace": score(correct(erase_with_leace(problem, signal))), "true_concepts": by_removal["true"]}
    if (standard := problem.standard_features) is not None:
        standard_residual = remove(problem, standard, signal, removal).features
        comparisons["standard_backbone"] = score(correct(standard_residual), correct(standard))

    accuracy = {name: accuracy_of(hit) for name, hit in hits.items()}
    commonest = np.bincount(problem.labels[~problem.train]).max() / len(hits["full"])
    return StaticLeakage(
        removed=removal,
        rank=residual.rank,
        accuracy=accuracy,
        ceiling=accuracy_of(correct(problem.concept_labels)),
        soft_gap=_paired_bootstrap(hits["soft"], hits["hard"], np.subtract, seed),
        score=by_removal[removal],
        controls=controls,
        comparisons=comparisons,
        by_removal={str(name): value for name, value in by_removal.items()},
        chance=chance,
        informative=bool(accuracy["full"].interval[0] > commonest),
    )


def accuracy_of(hits: Bools) -> Estimate:
    """Return the share of correct rows, with its Wilson interval."""
    return Estimate(float(hits.mean()), share_interval(int(hits.sum()), len(hits)))


def _paired_bootstrap(first: Bools, second: Bools, combine: Callable[[Floats, Floats], Floats], seed: int) -> Estimate:
    """Bootstrap a function of two accuracies. A row has one of four outcomes, so a resample is a multinomial draw."""
    outcomes = np.bincount(2 * first + second, minlength=4) / len(first)
    drawn = np.random.default_rng(seed).multinomial(len(first), outcomes, _BOOTSTRAP_SAMPLES) / len(first)
    shares = np.vstack([outcomes, drawn])
    values = combine(shares[:, 2] + shares[:, 3], shares[:, 1] + shares[:, 3])
    low, high = np.quantile(values[1:], [0.025, 0.975])
    return Estimate(float(values[0]), (float(low), float(high)))
