"""Compares every attribute with the scores, in some of the photos and beyond what is already explained."""

import numpy as np

from visaudit.arrays import Bools, Floats, Ints
from visaudit.stats.max_t import MaxT
from visaudit.stats.measures import correlations
from visaudit.studies.reliance.method.attributes import (
    SMALLEST_SIDE,
    AttributeTable,
    above,
    fine_cuts,
    without_outliers,
)
from visaudit.studies.reliance.method.pair_search import Division, FittedTerm, PairSearch

_STARTS = 6


class Comparison:
    """The test of all the `allowed` attributes in some `rows`, given the `covariates` and within the `strata`.

    Attributes:
        owners: The attribute behind each of the test's predictors.
        present: Those predictors before any adjustment, as rows × predictors.
        strengths: Each attribute's largest absolute z-score, or 0 if it could not be tested.
    """

    def __init__(
        self, table: AttributeTable, scores: Floats, rows: Ints, covariates: Floats, strata: Ints, allowed: Bools
    ) -> None:
        self.table, self.rows = table, rows
        present = table.present if len(rows) == len(scores) else table.present[rows]
        sides = np.count_nonzero(present > 0.5, axis=0)
        usable = allowed[table.owners] & (np.minimum(sides, len(rows) - sides) >= SMALLEST_SIDE)
        self.owners, self.present = table.owners[usable], present.compress(usable, axis=1)
        # The weights rank the attributes. In full, they would leave a colour too little of the level.
        weights = np.sqrt(table.weights[self.owners])
        self.test = MaxT(self.present, without_outliers(scores[rows]), covariates[rows], strata[rows], weights)
        self.strengths = np.zeros(len(table.attributes))
        np.maximum.at(self.strengths, self.owners, np.abs(self.test.z))

    def best(self, among: Bools | None = None) -> Division | None:
        """Return the attribute with the largest weighted z-score, or None if no attribute can be tested."""
        merit = self.strengths * self.table.weights * (True if among is None else among)
        return self.division(int(merit.argmax())) if merit.any() else None

    def division(self, attribute: int) -> Division:
        """Return an attribute that could be tested, with its cut placed more finely than the test's are."""
        values, z = self.table.attributes[attribute].values, self.test.z[self._strongest(attribute)]
        cuts = fine_cuts(values)
        present = above(values, cuts)
        higher, lower = ((side(values[self.rows, None], cuts)).sum(axis=0) for side in (np.greater, np.less))
        # The soft step steadies the choice. Alone, it could favour a cut whose two sides are not the two groups.
        steps = present[self.rows] + (present[self.rows] > 0.5)
        fit = np.sign(z) * correlations(steps, self.test.residuals)
        best = int(np.where(np.minimum(higher, lower) >= SMALLEST_SIDE, fit, fit - 2).argmax())
        return Division(attribute, float(cuts[best]), present[:, best], float(z))

    def likely_pairs(self) -> list[FittedTerm]:
        """Return the pairs that are reached from the best few unlike attributes. Their `present` covers only `rows`."""
        table, allowed, starts = self.table, self.strengths > 0, list[Division]()
        while len(starts) < _STARTS and (start := self.best(allowed)):
            starts.append(start._replace(present=start.present[self.rows]))
            allowed &= table.unlike(start.attribute)
        search = PairSearch(self.present, self.owners, table.weights, table.unlike, self.test.residuals)
        return search.likely_pairs(starts)

    def explained(self, division: Division) -> float:
        """Return the share of the scores' variance that lies between the two sides of a division."""
        return float(correlations((division.present[self.rows, None] > 0.5) * 1.0, self.test.residuals)[0] ** 2)

    def p_value(self, attribute: int, level: float, rng: np.random.Generator) -> float:
        """Return an attribute's p-value, which allows for every attribute and cut in the comparison."""
        return self.test.p_value(self._strongest(attribute), level, rng)

    def _strongest(self, attribute: int) -> int:
        return int(np.where(self.owners == attribute, np.abs(self.test.z), -1).argmax())
