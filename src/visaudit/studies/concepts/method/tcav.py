"""Testing with concept activation vectors, or TCAV (Kim et al.), with all its small regressions solved together."""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from scipy import stats
from scipy.special import softmax

from visaudit.arrays import Floats, Ints, unit_rows
from visaudit.studies.concepts.method.probe_set import ProbeSet

SET_SIZES = (5, 10, 20, 50)  # A concept is shown by the largest that its examples can fill.
PENALTY_C = 0.01
_PAIRS_AT_ONCE, _MAX_STEPS = 128, 50


@dataclass(frozen=True)
class Tcav:
    """TCAV's scores and p-values, as concepts × classes. The p-values are two-sided, and adjusted for all the pairs."""

    scores: Floats
    p_values: Floats
    published_p_values: Floats  # Of the t-test over runs.
    # For each random concept, its smallest p-value under either test, adjusted for its own classes.
    random_p_values: Floats
    random_published_p_values: Floats


def fit_cavs(features: Floats, concept_sets: Ints, random_sets: Ints, c: float = PENALTY_C) -> Floats:
    """Fit a concept activation vector, by L2 logistic regression, for each concept set against each random set.

    A set is a row of row numbers, and the result is concepts × runs × features. A pair of sets has fewer examples than
    features, so Newton's method works on its Gram matrix.
    """
    pairs = np.array([np.r_[examples, other] for examples in concept_sets for other in random_sets])
    targets = (torch.arange(pairs.shape[1]) < concept_sets.shape[1]).float()
    rows, normals = torch.from_numpy(np.asarray(features, dtype=np.float32)), []
    for part in torch.from_numpy(pairs).split(_PAIRS_AT_ONCE):
        examples = rows[part]
        examples -= examples.mean(dim=1, keepdim=True)
        normals.append((_dual_weights(c * examples @ examples.mT, targets)[:, None] @ examples)[:, 0])
    return torch.cat(normals).numpy().reshape(len(concept_sets), len(random_sets), -1)


def _dual_weights(gram: torch.Tensor, targets: torch.Tensor) -> torch.Tensor:
    """Solve for the dual weights, which equal targets − probabilities and sum to zero, as the intercept is free."""
    logits = gram.new_zeros(gram.shape[:2])
    for _ in range(_MAX_STEPS):
        chances = logits.sigmoid().clamp(1e-6, 1 - 1e-6)
        noise = 1 / (chances * (1 - chances))
        sides = torch.stack([logits + (targets - chances) * noise, torch.ones_like(logits)], dim=2)
        solved = torch.cholesky_solve(sides, torch.linalg.cholesky(gram + noise.diag_embed()))
        bias = solved[..., 0].sum(1, keepdim=True) / solved[..., 1].sum(1, keepdim=True)
        weights = solved[..., 0] - bias * solved[..., 1]
        before, logits = logits, (gram @ weights[..., None])[..., 0] + bias
        if (logits - before).abs().max() < 0.03:  # What is left after a Newton step is about the square of it.
            break
    return weights


def class_gradients(weight: Floats, logits: Floats, output: int) -> Floats:
    """Return the direction in which each row's features most raise the class's log-probability.

    At the head's input, the gradient of the logit itself is the same for every image, so its scores could only be 0 or
    1.
    """
    rivals = softmax(np.where(np.arange(len(weight)) == output, -np.inf, logits), axis=1)
    return unit_rows(weight[output] - rivals @ weight)


def tcav_scores(gradients: Floats, cavs: Floats) -> Floats:
    """Return, for each vector, the share of the images in which a step along it raises the class."""
    return (cavs.reshape(-1, cavs.shape[-1]) @ gradients.T.astype(cavs.dtype) > 0).mean(axis=1).reshape(cavs.shape[:-1])


def concept_scores(probes: ProbeSet, runs: int, seed: int) -> Floats:
    """Return the TCAV scores as concepts × classes, with no significance test."""
    scores, gradients = np.full((len(probes.concept_names), probes.task.class_count), np.nan), _gradients(probes)
    for size, columns, sets in _example_sets(probes, seed):
        cavs = fit_cavs(probes.scaled_features, sets, _random_sets(probes, size, runs, [seed, 0]))
        scores[columns] = np.column_stack([tcav_scores(gradient, cavs).mean(axis=1) for gradient in gradients])
    return scores


def run_tcav(probes: ProbeSet, runs: int, randoms: int, seed: int) -> Tcav:
    """Score every concept and class, and test the scores against concepts made of random images.

    The published test takes the runs as independent, though they share the concept's examples. Ours asks whether the
    concept's mean sensitivity could be one more random concept's.
    """
    found, gradients = np.ones((3, len(probes.concept_names), probes.task.class_count)), _gradients(probes)
    alarms = []
    for size, columns, sets in _example_sets(probes, seed):
        both = np.vstack([sets, _random_sets(probes, size, randoms, [seed, 1])])
        cavs = fit_cavs(probes.scaled_features, both, _random_sets(probes, size, runs, [seed, 0]))
        scores = np.stack([tcav_scores(gradient, cavs) for gradient in gradients], axis=2)
        # Not at unit length: a random concept's vector is short, and stretching it would drown the real ones.
        pulls = cavs.mean(axis=1) @ np.array([gradient.mean(axis=0) for gradient in gradients]).T
        real, null = np.arange(len(sets)), np.arange(len(sets), len(both))
        found[:, columns] = scores[real].mean(axis=1), *_p_values(scores, pulls, real, null)
        alarms += [_p_values(scores, pulls, null[[one]], np.delete(null, one)) for one in range(randoms)]
    ours, published = (found[1:] * found[0].size).clip(max=1)
    return Tcav(found[0], ours, published, *(np.array(alarms).min(axis=(2, 3)).T * probes.task.class_count).clip(max=1))


def _p_values(scores: Floats, pulls: Floats, tested: Ints, null: Ints) -> tuple[Floats, Floats]:
    spread = np.maximum(pulls[null].std(axis=0, ddof=1), 1e-9) * np.sqrt(1 + 1 / len(null))
    ours = 2 * stats.t.sf(np.abs(pulls[tested] - pulls[null].mean(axis=0)) / spread, len(null) - 1)
    observed, pooled = scores[tested], scores[null].reshape(-1, scores.shape[2])
    published = stats.ttest_ind_from_stats(
        *(observed.mean(axis=1), observed.std(axis=1, ddof=1), observed.shape[1]),
        *(pooled.mean(axis=0), np.maximum(pooled.std(axis=0, ddof=1), 1e-9), len(pooled)),
        equal_var=False,
    )
    return ours, published.pvalue


def _gradients(probes: ProbeSet) -> list[Floats]:
    task, rows = probes.task, np.concatenate(probes.task.split)
    return [
        class_gradients(probes.weight, probes.logits[rows[task.predicted[rows] == index]], int(output))
        for index, output in enumerate(task.outputs)
    ]


def _example_sets(probes: ProbeSet, seed: int) -> list[tuple[int, list[int], Ints]]:
    """Draw each concept's examples, grouped by set size. Its name seeds the draw, so no other concept affects it."""
    by_size: dict[int, dict[int, Ints]] = {}
    for column, name in enumerate(probes.concept_names):
        rows = probes.split.train[probes.concepts[probes.split.train, column]]
        if size := max((option for option in SET_SIZES if option <= len(rows)), default=0):
            rng = np.random.default_rng([seed, zlib.crc32(name.encode())])
            by_size.setdefault(size, {})[column] = rng.choice(rows, size, replace=False)
    return [(size, list(sets), np.array(list(sets.values()))) for size, sets in sorted(by_size.items())]


def _random_sets(probes: ProbeSet, size: int, count: int, seed: Sequence[int]) -> Ints:
    rng = np.random.default_rng([*seed, size])
    return np.array([rng.choice(probes.split.train, size, replace=False) for _ in range(count)])
