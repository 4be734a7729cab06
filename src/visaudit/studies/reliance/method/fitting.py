"""Chooses a round's hypotheses: the few phrases that predict the scores, alone or paired by AND or OR."""

from functools import cache
from typing import NamedTuple

import numpy as np

from visaudit.arrays import Bools, Floats, unit_rows
from visaudit.stats.measures import correlations
from visaudit.studies.reliance.method.pair_search import FittedTerm, PairSearch
from visaudit.studies.reliance.method.rules import cuts_at, presence

MAX_HYPOTHESES = 4
# Each phrase is tried at the cuts that leave these shares of the images showing it.
_SHARES = np.array([0.03, 0.06, 0.12, 0.25, 0.5, 0.8])
_SCREENED = 200
_STARTS = 10
_CLEARLY_LESS = 0.95
# This is about the z-score that the best of the screened phrases reaches by chance.
_CHANCE_Z = 3.7
# Phrases whose similarities correlate this much across the images are taken to measure one thing.
_SYNONYM_CORRELATION = 0.5
# No phrase measures its attribute exactly, so related ones always explain a little more. Each further
# hypothesis must explain this share of what the first did.
_WORTH_ADDING = 0.2
# A smaller share will do for one that is far beyond chance, and hardly correlated with the earlier terms.
_WORTH_ADDING_IF_PLAIN, _UNRELATED = 0.02, 0.15


class FittedTerms(NamedTuple):
    """The terms that were chosen, and the columns of the best phrases for each place in them."""

    terms: list[FittedTerm]
    runners_up: list[int]


def fit_terms(
    similarity: Floats, scores: Floats, visibility: Floats, typical_spread: float, runners_up: int = 0
) -> FittedTerms:
    """Choose the best term, however weak, and then any that are worth adding for what it leaves unexplained.

    `similarity` is images × phrases, and `typical_spread` is the standard deviation of a usual column. Phrases get no
    credit for what `visibility`, how plainly each image shows the concept, already explains.
    """
    standardised, spread = unit_rows((similarity - similarity.mean(axis=0)).T), similarity.std(axis=0)
    # "Snowboard" can track snow as closely as "snow" does, but only the thing shown moves its similarity far.
    weight = spread / np.maximum(spread + typical_spread, 1e-12)
    allowed, residual = np.ones(len(standardised), dtype=bool), _unexplained(scores, [visibility])
    fitted, first_gain = FittedTerms([], []), 0.0
    while (room := MAX_HYPOTHESES - sum(len(term.divisions) for term in fitted.terms)) and allowed.any():
        search = _Search(similarity, standardised, residual, allowed, weight)
        term = search.best_term(pair_allowed=room > 1)
        earlier = [term.holds() for term in fitted.terms]
        left = _unexplained(scores, [visibility, *earlier, term.holds()])
        if not earlier:  # An attribute that all but decides visibility shows only in the scores as they are.
            unadjusted = _Search(similarity, standardised, scores - scores.mean(), allowed, weight)
            alternative = unadjusted.best_term(pair_allowed=False)
            alternative_left = _unexplained(scores, [visibility, alternative.holds()])
            if np.linalg.norm(alternative_left) < _CLEARLY_LESS * np.linalg.norm(left):
                search, term, left = unadjusted, alternative, alternative_left
        gain, strength = (
            float(residual @ residual - left @ left),
            min(abs(division.z) for division in term.divisions) / _CHANCE_Z,
        )
        unrelated = all(abs(correlations(holds[:, None], term.holds())[0]) < _UNRELATED for holds in earlier)
        worth = _WORTH_ADDING_IF_PLAIN if strength >= 2 and unrelated else _WORTH_ADDING
        if fitted.terms and (strength < 1 or gain < worth * first_gain):
            break
        fitted.terms.append(term)
        fitted.runners_up.extend(search.runners_up(term, runners_up))
        first_gain, residual = first_gain or gain, left
        for division in term.divisions:
            allowed &= np.abs(standardised @ standardised[division.attribute]) < _SYNONYM_CORRELATION
    return fitted


def _unexplained(scores: Floats, columns: list[Floats]) -> Floats:
    """Return the residuals of the scores after least squares on the columns."""
    centred, centred_scores = np.column_stack(columns) - np.mean(columns, axis=1), scores - scores.mean()
    return centred_scores - centred @ np.linalg.lstsq(centred, centred_scores)[0]


class _Search:
    """Tries the phrases that best track the scores, each at several cuts."""

    def __init__(
        self, similarity: Floats, standardised: Floats, scores: Floats, allowed: Bools, weight: Floats
    ) -> None:
        ranked = np.argsort(-np.abs(standardised @ scores) * weight, kind="stable")
        columns = ranked[allowed[ranked]][:_SCREENED]
        screened = similarity[:, columns]
        present = presence(screened[:, None, :], cuts_at(screened, _SHARES), screened.std(axis=0))
        self._weight, self._scores = weight, unit_rows(scores).astype(np.float32)
        self._pairs = PairSearch(
            present.reshape(len(screened), -1).astype(np.float32),
            np.tile(columns, len(_SHARES)),
            weight,
            cache(lambda column: np.abs(standardised @ standardised[column]) < _SYNONYM_CORRELATION),
            self._scores,
        )

    def best_term(self, pair_allowed: bool) -> FittedTerm:
        (singles,) = self._pairs.ranked([None], _STARTS)
        alone = FittedTerm((singles[0],))
        pairs = self._pairs.likely_pairs(singles) if pair_allowed else []
        return max((pair for pair in pairs if self._improves_on(pair, alone)), key=self._merit, default=alone)

    def runners_up(self, term: FittedTerm, count: int) -> list[int]:
        """Return the columns of the best phrases alone, and of the best for each place in a pair."""
        halves = [FittedTerm((half,), term.needs_all) for half in term.divisions if len(term.divisions) > 1]
        return [division.attribute for ranked in self._pairs.ranked([None, *halves], count) for division in ranked]

    def _merit(self, term: FittedTerm) -> float:
        return sum(abs(division.z) * float(self._weight[division.attribute]) for division in term.divisions)

    def _improves_on(self, pair: FittedTerm, single: FittedTerm) -> bool:
        if min(abs(division.z) for division in pair.divisions) < _CHANCE_Z:
            return False
        together = self._explained([pair.holds()])
        alone = max(self._explained([division.present]) for division in (*single.divisions, *pair.divisions))
        # Two effects that merely add up are left to be found one after the other.
        added = self._explained([division.present for division in pair.divisions])
        return together >= (1 + _WORTH_ADDING) * alone and together >= 0.9 * added

    def _explained(self, columns: list[Floats]) -> float:
        centred = np.column_stack(columns) - np.mean(columns, axis=1)
        return float(self._scores @ centred @ np.linalg.lstsq(centred, self._scores)[0])
