"""Searches many phrases for the few that predict the scores, alone or paired by AND or OR."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from visaudit.arrays import Bools, Floats, Ints, unit_rows
from visaudit.stats.measures import correlations
from visaudit.studies.reliance.method.rules import cuts_at, presence, z_scores

MAX_HYPOTHESES = 4
# Each phrase is tried at the cuts that leave these shares of the images showing it.
_SHARES = np.array([0.03, 0.06, 0.12, 0.25, 0.5, 0.8])
_SCREENED = 200
# A pair starts from one of the best single phrases, and each half is then chosen in turn, given the other.
_STARTS = 10
_ALTERNATIONS = 3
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


class Predictor(NamedTuple):
    """A phrase at one cut.

    `column` is the phrase's column of similarities, `present` is how far each image shows it, and `z` is the z-score of
    its effect. Phrases are ranked by `weighted_z`, which marks down those whose similarity barely varies.
    """

    column: int
    present: Floats
    z: float
    weighted_z: float

    def favoured(self) -> Floats:
        """Return how far each image is on the side that scores higher, from 0 to 1."""
        return self.present if self.z > 0 else 1 - self.present


class FittedTerm(NamedTuple):
    """One or two predictors. Scores are higher where all of them are favoured or, without `needs_all`, where any is."""

    predictors: tuple[Predictor, ...]
    needs_all: bool = True

    def holds(self) -> Floats:
        """Return how far the term holds in each image, from 0 to 1."""
        favoured = np.array([predictor.favoured() for predictor in self.predictors], dtype=np.float64)
        return favoured.prod(axis=0) if self.needs_all else 1 - (1 - favoured).prod(axis=0)

    def effect(self, scores: Floats) -> float:
        """Return the least-squares slope of the scores on how far the term holds."""
        centred = self.holds() - self.holds().mean()
        return float(centred @ scores / max(centred @ centred, 1e-12))

    def context(self, other: Predictor) -> Floats:
        """Return how far the `other` half of a pair lets the remaining half matter, in each image."""
        return other.favoured() if self.needs_all else 1 - other.favoured()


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
    while (room := MAX_HYPOTHESES - sum(len(term.predictors) for term in fitted.terms)) and allowed.any():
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
            min(abs(predictor.z) for predictor in term.predictors) / _CHANCE_Z,
        )
        unrelated = all(abs(correlations(holds[:, None], term.holds())[0]) < _UNRELATED for holds in earlier)
        worth = _WORTH_ADDING_IF_PLAIN if strength >= 2 and unrelated else _WORTH_ADDING
        if fitted.terms and (strength < 1 or gain < worth * first_gain):
            break
        fitted.terms.append(term)
        fitted.runners_up.extend(search.runners_up(term, runners_up))
        first_gain, residual = first_gain or gain, left
        for predictor in term.predictors:
            allowed &= np.abs(standardised @ standardised[predictor.column]) < _SYNONYM_CORRELATION
    return fitted


def _unexplained(scores: Floats, columns: list[Floats]) -> Floats:
    """Return the residuals of the scores after least squares on the columns."""
    centred, centred_scores = np.column_stack(columns) - np.mean(columns, axis=1), scores - scores.mean()
    return centred_scores - centred @ np.linalg.lstsq(centred, centred_scores)[0]


class _Search:
    """Tests every screened phrase at several cuts against the scores, by a few matrix products."""

    def __init__(
        self, similarity: Floats, standardised: Floats, scores: Floats, allowed: Bools, weight: Floats
    ) -> None:
        ranked = np.argsort(-np.abs(standardised @ scores) * weight, kind="stable")
        self._columns: Ints = ranked[allowed[ranked]][:_SCREENED]
        screened = similarity[:, self._columns]
        present = presence(screened[:, None, :], cuts_at(screened, _SHARES), screened.std(axis=0))
        self._present = present.reshape(len(screened), -1).astype(np.float32)
        self._weight, self._scores = weight[self._columns], unit_rows(scores).astype(np.float32)
        self._same = np.abs(standardised[self._columns] @ standardised[self._columns].T) >= _SYNONYM_CORRELATION

    def best_term(self, pair_allowed: bool) -> FittedTerm:
        singles = self._ranked([None], _STARTS)[0]
        pairs = [FittedTerm((single,), needs_all) for single in singles for needs_all in (True, False) if pair_allowed]
        for _ in range(_ALTERNATIONS):
            partners = self._ranked(pairs, 1) if pairs else []
            pairs = [
                FittedTerm((new[0], term.predictors[0]), term.needs_all)
                for term, new in zip(pairs, partners, strict=True)
                if new
            ]
        alone = FittedTerm((singles[0],))
        worthy = [pair for pair in pairs if self._improves_on(pair, alone)]
        return max(worthy, key=lambda pair: sum(predictor.weighted_z for predictor in pair.predictors), default=alone)

    def runners_up(self, term: FittedTerm, count: int) -> list[int]:
        """Return the columns of the best phrases alone, and of the best for each place in a pair."""
        others = (
            [FittedTerm((predictor,), term.needs_all) for predictor in term.predictors]
            if len(term.predictors) > 1
            else []
        )
        return [predictor.column for ranked in self._ranked([None, *others], count) for predictor in ranked]

    def _improves_on(self, pair: FittedTerm, single: FittedTerm) -> bool:
        if min(abs(predictor.z) for predictor in pair.predictors) < _CHANCE_Z:
            return False
        together = self._explained([pair.holds()])
        alone = max(self._explained([predictor.present]) for predictor in (*single.predictors, *pair.predictors))
        # Two effects that merely add up are left to be found one after the other.
        added = self._explained([predictor.present for predictor in pair.predictors])
        return together >= (1 + _WORTH_ADDING) * alone and together >= 0.9 * added

    def _ranked(self, partners: Sequence[FittedTerm | None], count: int) -> list[list[Predictor]]:
        """Return, for each partner, the phrases that matter most among the images where it lets them."""
        everywhere = np.ones(len(self._scores))
        contexts = np.array([term.context(term.predictors[0]) if term else everywhere for term in partners], np.float32)
        by_cut = z_scores(self._present, self._scores, contexts).reshape(len(partners), len(_SHARES), -1)
        ranked = []
        for term, z in zip(partners, by_cut, strict=True):
            weighted_z = np.abs(z).max(axis=0) * self._weight
            order = np.argsort(-weighted_z, kind="stable")
            if term:
                order = order[~self._same[np.argmax(self._columns == term.predictors[0].column), order]]
            ranked.append([self._predictor(place, z[:, place], weighted_z[place]) for place in order[:count]])
        return ranked

    def _predictor(self, place: int, z: Floats, weighted_z: float) -> Predictor:
        cut = int(np.abs(z).argmax())
        present = self._present[:, cut * len(self._columns) + place]
        return Predictor(int(self._columns[place]), present, float(z[cut]), float(weighted_z))

    def _explained(self, columns: list[Floats]) -> float:
        centred = np.column_stack(columns) - np.mean(columns, axis=1)
        return float(self._scores @ centred @ np.linalg.lstsq(centred, self._scores)[0])
