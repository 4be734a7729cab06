"""The published measures of what soft scores carry beyond their concepts, each beside a control."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from visaudit.arrays import Floats
from visaudit.studies.leakage.method.impurity import Impurity
from visaudit.studies.leakage.method.information import concepts_task_leakage, interconcept_leakage
from visaudit.studies.leakage.method.problem import LeakageProblem
from visaudit.studies.leakage.method.scramble import scrambled


class Controlled(NamedTuple):
    value: float
    control: float


def purity_measures(problem: LeakageProblem, most_pairs: int, seed: int) -> dict[str, Controlled]:
    """On held-out rows. A measure that has too few concepts to work on is left out.

    None is zero even for pure scores. So the control swaps each concept's scores among the rows that share its true
    value: they are as accurate as before, and depend on nothing else.
    """
    held = np.ix_(~problem.train, problem.scored)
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
