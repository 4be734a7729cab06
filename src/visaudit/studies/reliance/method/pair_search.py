"""Proposes pairs of attributes that may matter together. Nothing here is a test."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from visaudit.arrays import Bools, Floats, Ints
from visaudit.studies.reliance.method.rules import z_scores

_ALTERNATIONS = 3


class Division(NamedTuple):
    """An attribute, by its position, and a cut at which it divides high scores from low.

    `present` is how far each photo is above the cut, and `z` is the z-score of the effect, with its sign. `cut` is NaN
    until it has been placed finely.
    """

    attribute: int
    cut: float
    present: Floats
    z: float

    def favoured(self) -> Floats:
        """Return how far each photo is on the side that scores higher, from 0 to 1."""
        return self.present if self.z > 0 else 1 - self.present


class FittedTerm(NamedTuple):
    """One or two divisions. Scores are higher where all of them are favoured or, without `needs_all`, where any is."""

    divisions: tuple[Division, ...]
    needs_all: bool = True

    def holds(self) -> Floats:
        """Return how far the term holds in each photo, from 0 to 1."""
        favoured = np.array([division.favoured() for division in self.divisions], dtype=np.float64)
        return favoured.prod(axis=0) if self.needs_all else 1 - (1 - favoured).prod(axis=0)

    def effect(self, scores: Floats) -> float:
        """Return the least-squares slope of the scores on how far the term holds."""
        centred = self.holds() - self.holds().mean()
        return float(centred @ scores / max(centred @ centred, 1e-12))

    def context(self) -> Floats:
        """Return how far the first division lets another matter in each photo, from 0 to 1."""
        favoured = self.divisions[0].favoured()
        return favoured if self.needs_all else 1 - favoured


@dataclass(frozen=True)
class PairSearch:
    """Tries attributes at several cuts against the scores, by a few matrix products.

    Attributes:
        present: How far each photo is above each cut, as photos × cuts.
        owners: The attribute behind each cut.
        weights: What each attribute's z-score is multiplied by, to rank it.
        unlike: Gives the attributes that measure something other than one does, and so may be its partner.
        scores: The score of each photo.
    """

    present: Floats
    owners: Ints
    weights: Floats
    unlike: Callable[[int], Bools]
    scores: Floats

    def likely_pairs(self, starts: Sequence[Division]) -> list[FittedTerm]:
        """From each start, under AND and under OR, choose each half in turn where the other lets it matter.

        One start is too few, since the best attribute alone is often a blend of the two halves.
        """
        terms = [FittedTerm((start,), needs_all) for start in starts for needs_all in (True, False)]
        for _ in range(_ALTERNATIONS):
            terms = [
                FittedTerm((partners[0], term.divisions[0]), term.needs_all)
                for term, partners in zip(terms, self.ranked(terms, 1), strict=True)
                if partners
            ]
        return terms

    def ranked(self, terms: Sequence[FittedTerm | None], count: int) -> list[list[Division]]:
        """Return the best partners for each term's first division, or for None, the best attributes alone."""
        if not terms:
            return []
        contexts = np.array([term.context() if term else np.ones(len(self.scores)) for term in terms], np.float32)
        ranked = []
        for term, z in zip(terms, z_scores(self.present, self.scores, contexts), strict=True):
            left = self.unlike(term.divisions[0].attribute)[self.owners] if term else np.ones(len(z), dtype=bool)
            merits, best = np.abs(z) * self.weights[self.owners], list[Division]()
            while len(best) < count and left.any():
                cut = int(np.where(left, merits, -1).argmax())
                best.append(Division(int(self.owners[cut]), np.nan, self.present[:, cut], float(z[cut])))
                left &= self.owners != self.owners[cut]
            ranked.append(best)
        return ranked
