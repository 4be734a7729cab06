"""The published measures of what soft scores carry beyond their concepts, each beside a control."""

from collections.abc import Callable

import numpy as np

from visaudit.arrays import Bools, Floats, Ints
from visaudit.stats.measures import (
    continuous_information,
    discrete_information,
    entropy,
    jittered,
    mixed_information,
    self_information,
)
from visaudit.studies.leakage.method.impurity import Impurity
from visaudit.studies.leakage.method.problem import LeakageProblem
from visaudit.studies.leakage.method.results import Controlled
from visaudit.studies.leakage.method.scramble import scrambled


def purity_measures(problem: LeakageProblem, most_pairs: int, seed: int) -> dict[str, Controlled]:
    """Return CTL, ICL and the two impurity scores on the held-out rows, where there are enough concepts for each.

    Even pure scores do not get zero. So the control swaps each concept's scores among the rows that share its true
    value: they are as accurate as before, and depend on nothing else.
    """
    held = np.ix_(~problem.train, problem.usable)
    scores, truth, labels = problem.concept_scores[held], problem.concept_labels[held], problem.labels[~problem.train]
    measures: dict[str, Callable[[Floats], float]] = {}
    if truth.shape[1] >= 1:
        measures["ctl"] = lambda given: concepts_task_leakage(given, truth, labels, np.random.default_rng(seed))
    if truth.shape[1] >= 2:
        measures["icl"] = lambda given: interconcept_leakage(given, truth, most_pairs, np.random.default_rng(seed))
    if (impurity := Impurity(truth, seed)).measurable:
        measures |= {"oracle_impurity": impurity.oracle, "niche_impurity": impurity.niche}
    pure = scrambled(scores, truth, np.random.default_rng(seed))
    return {name: Controlled(measure(scores), measure(pure)) for name, measure in measures.items()}


def concepts_task_leakage(scores: Floats, truth: Bools, labels: Ints, rng: np.random.Generator) -> float:
    """Return the concepts–task leakage (CTL; Parisini et al. 2025).

    It is the information about the label in a score beyond that in its true concept, as a share of the label's
    entropy, averaged over the concepts.
    """
    if _is_binary(scores):
        learnt = [discrete_information(column, labels) for column in scores.T.astype(int)]
    else:
        learnt = [mixed_information(column, labels) for column in jittered(scores, rng).T]
    true = [discrete_information(column, labels) for column in truth.T.astype(int)]
    return float(np.maximum(np.subtract(learnt, true), 0).mean() / max(entropy(labels), 1e-12))


def interconcept_leakage(scores: Floats, truth: Bools, most_pairs: int, rng: np.random.Generator) -> float:
    """Return the interconcept leakage (ICL; Parisini et al. 2025) of two or more concepts.

    It is the normalised information that two scores share beyond what their true concepts do, averaged over at most
    `most_pairs` pairs.
    """
    pairs = rng.permutation(np.column_stack(np.triu_indices(truth.shape[1], 1)))[:most_pairs]
    if _is_binary(scores):
        learnt = _normalised_by_counts(scores > 0.5, pairs)
    else:
        columns = jittered(scores, rng).T
        learnt = np.array([continuous_information(*columns[pair]) for pair in pairs]) / self_information(len(scores))
    return float(np.maximum(learnt - _normalised_by_counts(truth, pairs), 0).mean())


def _normalised_by_counts(concepts: Bools, pairs: Ints) -> Floats:
    columns = concepts.T.astype(int)
    entropies = np.array([entropy(column) for column in columns])
    shared = np.array([discrete_information(*columns[pair]) for pair in pairs])
    return shared / np.maximum(np.sqrt(entropies[pairs].prod(axis=1)), 1e-12)


def _is_binary(scores: Floats) -> bool:
    return bool(np.isin(scores, (0, 1)).all())
