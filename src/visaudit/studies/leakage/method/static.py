"""Static leakage: how much of the label can still be decoded once the concepts are taken out of the features."""

from collections.abc import Callable, Collection
from dataclasses import dataclass

import numpy as np

from visaudit.arrays import Bools, Floats
from visaudit.stats.inference import share_interval
from visaudit.studies.leakage.method.problem import Estimate, LeakageProblem
from visaudit.studies.leakage.method.residuals import concept_signal, erase_with_leace, remove, without_random_subspace
from visaudit.studies.leakage.settings import Removal

_EPSILON = 1e-8
_BOOTSTRAP_SAMPLES = 20_000


@dataclass(frozen=True)
class StaticLeakage:
    removed: Removal
    rank: int
    accuracy: dict[str, Estimate]  # full, soft, hard, residual
    ceiling: Estimate  # Accuracy from the true concepts.
    soft_gap: Estimate  # Soft minus hard accuracy.
    score: Estimate
    controls: dict[str, Estimate]  # ℓ after removals that mean nothing: shuffled, random_subspace.
    comparisons: dict[str, Estimate]  # leace, true_concepts and, given its features, standard_backbone.
    by_removal: dict[str, Estimate]  # ℓ under other readings of the published protocol.
    chance: float
    informative: bool  # Whether the features beat always guessing the commonest class. If not, ℓ means nothing.


def static_leakage(
    problem: LeakageProblem, seed: int, removal: Removal = "hard", alternatives: Collection[Removal] = ()
) -> StaticLeakage:
    """ℓ = (residual accuracy − chance) / (full accuracy − chance). It never comes without its controls."""
    rng, right = np.random.default_rng(seed), problem.right_on_held_out
    features, signal, chance = problem.features, concept_signal(problem, removal), 1 / problem.classes
    residual = remove(problem, features, signal, removal)
    hits = {
        "full": right(features),
        "soft": right(problem.concept_scores),
        "hard": right(problem.concept_scores > 0.5),
        "residual": right(residual.features),
    }

    def score(after: Bools, before: Bools = hits["full"]) -> Estimate:
        return _paired(after, before, lambda left, full: (left - chance) / (full - chance + _EPSILON), seed)

    def score_of(other: Removal) -> Estimate:
        if other == removal:
            return score(hits["residual"])
        return score(right(remove(problem, features, concept_signal(problem, other), other).features))

    by_removal = {other: score_of(other) for other in dict.fromkeys([removal, "true", *alternatives])}
    controls = {
        "shuffled": score(right(remove(problem, features, rng.permutation(signal), removal).features)),
        "random_subspace": score(right(without_random_subspace(features, residual.rank, rng))),
    }
    comparisons = {"leace": score(right(erase_with_leace(problem, signal))), "true_concepts": by_removal["true"]}
    if (standard := problem.standard_features) is not None:
        left = remove(problem, standard, signal, removal).features
        comparisons["standard_backbone"] = score(right(left), right(standard))

    accuracy = {name: share(hit) for name, hit in hits.items()}
    commonest = np.bincount(problem.labels[~problem.train]).max() / len(hits["full"])
    return StaticLeakage(
        removed=removal,
        rank=residual.rank,
        accuracy=accuracy,
        ceiling=share(right(problem.concept_labels)),
        soft_gap=_paired(hits["soft"], hits["hard"], np.subtract, seed),
        score=by_removal[removal],
        controls=controls,
        comparisons=comparisons,
        by_removal={str(name): value for name, value in by_removal.items()},
        chance=chance,
        informative=bool(accuracy["full"].interval[0] > commonest),
    )


def share(hits: Bools) -> Estimate:
    return Estimate(float(hits.mean()), share_interval(int(hits.sum()), len(hits)))


def _paired(first: Bools, second: Bools, combine: Callable[[Floats, Floats], Floats], seed: int) -> Estimate:
    """A bootstrap of the rows. Each is one of four outcomes, so a resample is a multinomial draw."""
    outcomes = np.bincount(2 * first + second, minlength=4) / len(first)
    drawn = np.random.default_rng(seed).multinomial(len(first), outcomes, _BOOTSTRAP_SAMPLES) / len(first)
    shares = np.vstack([outcomes, drawn])
    values = combine(shares[:, 2] + shares[:, 3], shares[:, 1] + shares[:, 3])
    low, high = np.quantile(values[1:], [0.025, 0.975])
    return Estimate(float(values[0]), (float(low), float(high)))
