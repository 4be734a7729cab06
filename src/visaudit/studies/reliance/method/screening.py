"""Searches all the photos for the attributes that move the scores, alone or in pairs.

The search is a fixed procedure, so each step is tested against the best that it does on shuffled scores, and no photo
has to be set aside. The first test comes before all others, so scores that have nothing to do with the photos give a
finding no more often than the level.
"""

from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np

from visaudit.arrays import Bools, Floats
from visaudit.stats.measures import correlations
from visaudit.stats.regression import column_space
from visaudit.studies.reliance.method.attributes import SMALLEST_SIDE, AttributeTable
from visaudit.studies.reliance.method.comparison import Comparison
from visaudit.studies.reliance.method.pair_search import Division, FittedTerm

Join = Literal["and", "or"]
_JOINS, _MOST_TERMS = 2, 4
# No word measures its attribute exactly, so related ones always explain a little more. Each further attribute must
# explain this share of what the first did.
_WORTH_ADDING = 0.2
# A smaller share will do for one whose z-score is far beyond chance, and that is hardly correlated with the others.
_WORTH_ADDING_IF_PLAIN, _FAR_BEYOND_CHANCE, _UNRELATED = 0.02, 7.5, 0.15
_FEWEST_IN_CONTEXT = 4 * SMALLEST_SIDE


class Effect(NamedTuple):
    """An attribute that moves the scores, with the comparison that showed it and its p-value there."""

    division: Division
    comparison: Comparison
    p_value: float


class ScreenedTerm(NamedTuple):
    """The best effect `alone` and, if that explains much more, a `pair` of effects.

    Scores are higher where both ("and") or either ("or") of a pair is favoured.
    """

    alone: Effect
    pair: tuple[Effect, Effect] | None = None
    join: Join = "and"


class Screen:
    """One search. Attributes get no credit for what `visibility`, how plainly a photo shows the concept, explains.

    Attributes:
        overall: The comparison of every attribute in all the photos.
    """

    def __init__(
        self, table: AttributeTable, scores: Floats, visibility: Floats, level: float, rng: np.random.Generator
    ) -> None:
        self._table, self._scores, self._visibility, self._level, self._rng = table, scores, visibility, level, rng
        self._earlier: list[Floats] = []
        self._allowed = np.ones(len(table.attributes), dtype=bool)
        self.overall = self.among(self._allowed)

    def terms(self) -> list[ScreenedTerm]:
        """Return the significant terms, each chosen for what the earlier ones leave unexplained."""
        terms: list[ScreenedTerm] = []
        comparison, first_gain = self.overall, 0.0
        while (best := comparison.best()) and len(terms) < _MOST_TERMS:
            gain = self._gain(best.present)
            unrelated = all(abs(correlations(holds[:, None], best.present)[0]) < _UNRELATED for holds in self._earlier)
            plain = unrelated and abs(best.z) >= _FAR_BEYOND_CHANCE
            if gain < first_gain * (_WORTH_ADDING_IF_PLAIN if plain else _WORTH_ADDING):
                break
            if (alone := self._significant(comparison, best, self._level)) is None:
                break
            terms.append(self._paired(alone) or ScreenedTerm(alone))
            divisions = [effect.division for effect in terms[-1].pair or (alone,)]
            first_gain = first_gain or self._gain(_holds(divisions, terms[-1].join))
            self._earlier.append(_holds(divisions, terms[-1].join))
            for division in divisions:
                self._allowed &= self._unlike(division)
            comparison = self._comparison()
        return terms

    def among(self, allowed: Bools) -> Comparison:
        """Return a comparison of only some attributes, in all the photos."""
        rows = np.arange(len(self._scores))
        return Comparison(self._table, self._scores, rows, self._visibility[:, None], np.zeros_like(rows), allowed)

    def given(self, partner: Division, join: Join) -> Comparison | None:
        """Return a comparison in the photos where half of a pair lets the other matter, or None if they are too few."""
        context = (partner.favoured() > 0.5) == (join == "and")
        context &= ~np.isnan(self._table.attributes[partner.attribute].values)
        return self._comparison(context, partner) if context.sum() >= _FEWEST_IN_CONTEXT else None

    def _significant(self, comparison: Comparison, best: Division, level: float) -> Effect | None:
        p_value = comparison.p_value(best.attribute, level, self._rng)
        return Effect(best, comparison, p_value * self._level / level) if p_value <= level else None

    def _paired(self, alone: Effect) -> ScreenedTerm | None:
        """Return the best AND or OR of two attributes, if it is worth more than the best attribute alone."""
        if not (pairs := alone.comparison.likely_pairs()):
            return None
        likeliest = max(pairs, key=lambda pair: self._gain(pair.holds()))
        join: Join = "and" if likeliest.needs_all else "or"
        # Each half shows most clearly where the other lets it matter, so it is chosen and tested there.
        second = self._partner(likeliest.divisions[0], join)
        first = second and self._partner(second[1], join)
        if not (first and second and self._improves_on(alone.division, [first[1], second[1]], join)):
            return None
        one = self._significant(*first, self._level / _JOINS)
        other = one and self._significant(*second, self._level / _JOINS)
        return ScreenedTerm(alone, (one, other), join) if one and other else None

    def _partner(self, division: Division, join: Join) -> tuple[Comparison, Division] | None:
        """Return the best other attribute in the photos where this one lets it matter."""
        comparison = self.given(division, join)
        best = comparison.best() if comparison else None
        return (comparison, best) if comparison and best else None

    def _improves_on(self, single: Division, pair: Sequence[Division], join: Join) -> bool:
        together = self._gain(_holds(pair, join))
        alone = max(self._gain(division.present) for division in (single, *pair))
        # Two effects that merely add up are left to be found one after the other.
        added = self._gain(*(division.present for division in pair))
        return together >= (1 + _WORTH_ADDING) * alone and together >= 0.9 * added

    def _comparison(self, context: Bools | None = None, given: Division | None = None) -> Comparison:
        rows = np.arange(len(self._scores)) if context is None else np.flatnonzero(context)
        covariates = np.column_stack([self._visibility, *self._earlier, *([given.present] if given else [])])
        # An effect changes the scores' spread as well as their mean, so they are shuffled within its levels.
        strata = np.rint(2 * covariates[:, 1:]).astype(int) @ 3 ** np.arange(covariates.shape[1] - 1)
        allowed = self._allowed & self._unlike(given) if given else self._allowed
        return Comparison(self._table, self._scores, rows, covariates, strata, allowed)

    def _unlike(self, division: Division) -> Bools:
        return self._table.unlike(division.attribute)

    def _gain(self, *columns: Floats) -> float:
        """Return the sum of squares that these columns explain, beyond the visibility and the earlier terms."""
        known = [np.ones(len(self._scores)), self._visibility, *self._earlier]
        centred = self._scores - self._scores.mean()
        before, after = (
            np.square(centred @ column_space(np.column_stack(parts))).sum() for parts in (known, [*known, *columns])
        )
        return float(after - before)


def _holds(divisions: Sequence[Division], join: Join) -> Floats:
    return FittedTerm(tuple(divisions), join == "and").holds()
