"""Searches many phrases for the few that predict the scores: alone, in an AND or in an OR."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from visaudit.arrays import Bools, Floats, Ints, unit_rows
from visaudit.stats.measures import correlations
from visaudit.studies.reliance.method.rules import cuts_at, presence, z_scores

MAX_HYPOTHESES = 4
_SHARES = np.array([0.03, 0.06, 0.12, 0.25, 0.5, 0.8])
_SCREENED = 200
_STARTS = 10
_ALTERNATIONS = 3
_CLEARLY_LESS = 0.95
# About what the best of the screened phrases reaches by chance.
_CHANCE_Z = 3.7
# Phrases whose similarities correlate this much across the images are taken to measure one thing.
_SAME_THING = 0.5
# No phrase measures its attribute exactly, so related ones always explain a little more. Each further
# hypothesis must explain this share of what the first did.
_WORTH_ADDING = 0.2
# Less will do for one that is far beyond chance, and hardly correlated with the earlier terms.
_WORTH_ADDING_IF_PLAIN, _UNRELATED = 0.02, 0.15


class Choice(NamedTuple):
    """A phrase's column, how far each image shows it, and the z-score of its effect."""

    column: int
    present: Floats
    z: float
    merit: float

    def favoured(self) -> Floats:
        return self.present if self.z > 0 else 1 - self.present


class Fit(NamedTuple):
    """Scores are higher where all the choices are favoured, or else where any is."""

    choices: tuple[Choice, ...]
    needs_all: bool = True

    def holds(self) -> Floats:
        favoured = np.array([choice.favoured() for choice in self.choices], dtype=np.float64)
        return favoured.prod(axis=0) if self.needs_all else 1 - (1 - favoured).prod(axis=0)

    def effect(self, scores: Floats) -> float:
        centred = self.holds() - self.holds().mean()
        return float(centred @ scores / max(centred @ centred, 1e-12))

    def context(self, other: Choice) -> Floats:
        return other.favoured() if self.needs_all else 1 - other.favoured()


class Fitted(NamedTuple):
    terms: list[Fit]
    runners_up: list[int]


def fit_terms(
    similarity: Floats, scores: Floats, clarity: Floats, typical_spread: float, runners_up: int = 0
) -> Fitted:
    """The best term, whatever its strength; then any that are worth adding for what it leaves unexplained.

    Phrases get no credit for what `clarity`, how plainly each image shows the concept, already explains.
    """
    standard, spread = unit_rows((similarity - similarity.mean(axis=0)).T), similarity.std(axis=0)
    # "Snowboard" can track snow as closely as "snow" does, but only the thing shown moves its similarity far.
    weight = spread / np.maximum(spread + typical_spread, 1e-12)
    allowed, rest = np.ones(len(standard), dtype=bool), _unexplained(scores, [clarity])
    fitted, first_gain = Fitted([], []), 0.0
    while (room := MAX_HYPOTHESES - sum(len(fit.choices) for fit in fitted.terms)) and allowed.any():
        search = _Search(similarity, standard, rest, allowed, weight)
        fit = search.best_term(pair_allowed=room > 1)
        earlier = [own.holds() for own in fitted.terms]
        left = _unexplained(scores, [clarity, *earlier, fit.holds()])
        if not earlier:  # An attribute that all but decides clarity shows only in the scores as they are.
            unadjusted = _Search(similarity, standard, scores - scores.mean(), allowed, weight)
            rival = unadjusted.best_term(pair_allowed=False)
            rival_left = _unexplained(scores, [clarity, rival.holds()])
            if np.linalg.norm(rival_left) < _CLEARLY_LESS * np.linalg.norm(left):
                search, fit, left = unadjusted, rival, rival_left
        gain, surety = float(rest @ rest - left @ left), min(abs(choice.z) for choice in fit.choices) / _CHANCE_Z
        unrelated = all(abs(correlations(own[:, None], fit.holds())[0]) < _UNRELATED for own in earlier)
        worth = _WORTH_ADDING_IF_PLAIN if surety >= 2 and unrelated else _WORTH_ADDING
        if fitted.terms and (surety < 1 or gain < worth * first_gain):
            break
        fitted.terms.append(fit)
        fitted.runners_up.extend(search.runners_up(fit, runners_up))
        first_gain, rest = first_gain or gain, left
        for choice in fit.choices:
            allowed &= np.abs(standard @ standard[choice.column]) < _SAME_THING
    return fitted


def _unexplained(scores: Floats, columns: list[Floats]) -> Floats:
    """What least squares on the columns leaves of the scores."""
    centred, rest = np.column_stack(columns) - np.mean(columns, axis=1), scores - scores.mean()
    return rest - centred @ np.linalg.lstsq(centred, rest)[0]


class _Search:
    """Every screened phrase at several cuts, tested against the scores by a few matrix products."""

    def __init__(self, similarity: Floats, standard: Floats, scores: Floats, allowed: Bools, weight: Floats) -> None:
        ranked = np.argsort(-np.abs(standard @ scores) * weight, kind="stable")
        self._columns: Ints = ranked[allowed[ranked]][:_SCREENED]
        own = similarity[:, self._columns]
        present = presence(own[:, None, :], cuts_at(own, _SHARES), own.std(axis=0))
        self._present = present.reshape(len(own), -1).astype(np.float32)
        self._weight, self._scores = weight[self._columns], unit_rows(scores).astype(np.float32)
        self._same = np.abs(standard[self._columns] @ standard[self._columns].T) >= _SAME_THING

    def best_term(self, pair_allowed: bool) -> Fit:
        singles = self._ranked([None], _STARTS)[0]
        pairs = [Fit((single,), needs_all) for single in singles for needs_all in (True, False) if pair_allowed]
        for _ in range(_ALTERNATIONS):
            partners = self._ranked(pairs, 1) if pairs else []
            pairs = [
                Fit((new[0], fit.choices[0]), fit.needs_all) for fit, new in zip(pairs, partners, strict=True) if new
            ]
        alone = Fit((singles[0],))
        worthy = [pair for pair in pairs if self._improves_on(pair, alone)]
        return max(worthy, key=lambda pair: sum(choice.merit for choice in pair.choices), default=alone)

    def runners_up(self, fit: Fit, count: int) -> list[int]:
        """The best phrases alone, and for each place in a pair."""
        others = [Fit((choice,), fit.needs_all) for choice in fit.choices] if len(fit.choices) > 1 else []
        return [choice.column for ranked in self._ranked([None, *others], count) for choice in ranked]

    def _improves_on(self, pair: Fit, single: Fit) -> bool:
        if min(abs(choice.z) for choice in pair.choices) < _CHANCE_Z:
            return False
        together = self._explained([pair.holds()])
        alone = max(self._explained([choice.present]) for choice in (*single.choices, *pair.choices))
        # Two effects that merely add up are left to be found one after the other.
        added = self._explained([choice.present for choice in pair.choices])
        return together >= (1 + _WORTH_ADDING) * alone and together >= 0.9 * added

    def _ranked(self, partners: Sequence[Fit | None], count: int) -> list[list[Choice]]:
        """For each partner, the phrases that matter most among the images where it lets them."""
        everywhere = np.ones(len(self._scores))
        contexts = np.array([fit.context(fit.choices[0]) if fit else everywhere for fit in partners], np.float32)
        by_cut = z_scores(self._present, self._scores, contexts).reshape(len(partners), len(_SHARES), -1)
        ranked = []
        for fit, z in zip(partners, by_cut, strict=True):
            merit = np.abs(z).max(axis=0) * self._weight
            order = np.argsort(-merit, kind="stable")
            if fit:
                order = order[~self._same[np.argmax(self._columns == fit.choices[0].column), order]]
            ranked.append([self._choice(place, z[:, place], merit[place]) for place in order[:count]])
        return ranked

    def _choice(self, place: int, z: Floats, merit: float) -> Choice:
        cut = int(np.abs(z).argmax())
        present = self._present[:, cut * len(self._columns) + place]
        return Choice(int(self._columns[place]), present, float(z[cut]), float(merit))

    def _explained(self, columns: list[Floats]) -> float:
        centred = np.column_stack(columns) - np.mean(columns, axis=1)
        return float(self._scores @ centred @ np.linalg.lstsq(centred, self._scores)[0])
