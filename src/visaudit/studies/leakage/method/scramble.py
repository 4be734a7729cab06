"""Shuffles that keep what a score says about its concept, and destroy the rest."""

from dataclasses import replace

import numpy as np
from scipy.special import ndtri
from scipy.stats import rankdata

from visaudit.arrays import Bools, Floats
from visaudit.stats.regression import fit_affine
from visaudit.studies.leakage.method.problem import LeakageProblem


def scrambled(scores: Floats, sides: Bools, rng: np.random.Generator) -> Floats:
    """Shuffle each column's scores among the rows that have the same value in `sides`."""
    return _reassigned(scores, sides, rng.random(scores.shape))


class LeakFreeSampler:
    """Draws copies of the scores that depend on nothing but the true concepts.

    Each row keeps what its concepts predict of its scores, and takes all its errors from one other row. Scrambling
    column by column would also break up the errors that concepts share, which a head can learn to cancel.
    """

    def __init__(self, scores: Floats, truth: Bools) -> None:
        self._scores, self._truth = scores, truth
        ranks, concepts = normal_ranks(scores, truth), truth.astype(np.float64)
        # The ridge keeps many concepts from explaining few rows' errors away.
        self._expected = fit_affine(concepts, ranks, ridge=0.25 * truth.shape[1] / len(truth))(concepts)
        self._errors = ranks - self._expected

    def draw(self, rng: np.random.Generator) -> Floats:
        """Return one copy. Scores move only among rows with the same true value, so each concept stays as accurate."""
        ties = 1e-9 * rng.random(self._scores.shape)
        return _reassigned(self._scores, self._truth, self._expected + rng.permutation(self._errors) + ties)


def leak_free(problem: LeakageProblem, seed: int) -> LeakageProblem:
    """Return the problem with leak-free copies of its scores, drawn within each split."""
    rng, scores = np.random.default_rng(seed), problem.concept_scores.copy()
    for split in (problem.train, ~problem.train):
        scores[split] = LeakFreeSampler(scores[split], problem.concept_labels[split]).draw(rng)
    return replace(problem, concept_scores=scores)


def normal_ranks(scores: Floats, present: Bools) -> Floats:
    """Rank each score among the rows with the same true value, and return the ranks as normal quantiles.

    A leak then shows however near 0 or 1 the scores are.
    """
    ranks = rankdata(rankdata(scores, axis=0) + len(scores) * present, axis=0)
    absent = (~present).sum(axis=0)
    return ndtri((ranks - present * absent - 0.5) / np.where(present, len(scores) - absent, absent))


def _reassigned(scores: Floats, sides: Bools, order: Floats) -> Floats:
    """Hand each side's scores back out to its rows, from lowest to highest in the given order."""
    result = np.empty_like(scores)
    ascending = np.take_along_axis(scores, np.lexsort((scores, sides), axis=0), axis=0)
    np.put_along_axis(result, np.lexsort((order, sides), axis=0), ascending, axis=0)
    return result
