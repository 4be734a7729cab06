"""Ways to take concepts out of features. Each is fitted on the training rows and applied to all."""

from typing import NamedTuple

import numpy as np

from visaudit.arrays import Floats
from visaudit.stats.probes import fit_concept_probes
from visaudit.stats.regression import column_space, fit_affine, fit_leace
from visaudit.studies.leakage.method.concepts import varies
from visaudit.studies.leakage.method.problem import LeakageProblem, score_logits
from visaudit.studies.leakage.settings import Removal


class Residual(NamedTuple):
    """Features from which the concepts have been removed."""

    features: Floats
    rank: int  # The number of directions that were removed.


def concept_signal(problem: LeakageProblem, removal: Removal) -> Floats:
    """Return the form of the concepts that `removal` takes out, as rows × concepts."""
    match removal:
        case "hard":
            return (problem.concept_scores > 0.5).astype(np.float64)
        case "soft":
            return problem.concept_scores
        case "logits":
            return score_logits(problem.concept_scores)
        case "true" | "probe_span":
            return problem.concept_labels.astype(np.float64)


def remove(problem: LeakageProblem, features: Floats, signal: Floats, removal: Removal) -> Residual:
    """Return the residual of a least-squares fit of the features on the signal.

    For `probe_span`, return the part of the features that is orthogonal to the weights of the concepts' probes.
    """
    train = problem.train
    if removal == "probe_span":
        concepts = signal[train][:, varies(signal[train] > 0)] > 0
        probes = fit_concept_probes(features[train], concepts, problem.probe_c)
        return _project_off((features - probes.mean) / probes.scale, column_space(probes.weights))
    residual = features - fit_affine(signal[train], features[train])(signal)
    rank = column_space(signal[train] - signal[train].mean(axis=0)).shape[1]
    return Residual(_drop_rounding(residual, features), rank)


def erase_with_leace(problem: LeakageProblem, signal: Floats) -> Floats:
    """Erase the signal with LEACE (Belrose et al. 2023), which needs no concept of a held-out row."""
    eraser = fit_leace(problem.features[problem.train], signal[problem.train])
    return _drop_rounding(eraser(problem.features), problem.features)


def without_random_subspace(features: Floats, rank: int, rng: np.random.Generator) -> Floats:
    """Project the features off a random subspace of the given rank."""
    return _project_off(features, np.linalg.qr(rng.standard_normal((features.shape[1], rank)))[0]).features


def _project_off(features: Floats, basis: Floats) -> Residual:
    return Residual(_drop_rounding(features - features @ basis @ basis.T, features), basis.shape[1])


def _drop_rounding(residual: Floats, features: Floats) -> Floats:
    """Zero the columns that hold only rounding error, which a probe would standardise back into a signal."""
    spread = features.std(axis=0)
    return residual * ((spread > 0) & (residual.std(axis=0) > 1e-5 * spread))
