"""The split of photos into those that choose rules and those that test them."""

from typing import NamedTuple, Self

import numpy as np

from visaudit.arrays import Bools, Floats, Ints
from visaudit.errors import InputError

_CHOOSE_EVERY = 3  # Finding a strong rule takes fewer photos than confirming it.
_FEWEST_IN_A_STRATUM = 6


class Split(NamedTuple):
    """Each photo's side and group, and a random order of the photos. A group lies wholly on one side.

    Photos are compared only with those of the same stratum. At first there is one stratum for them all.
    """

    choosing: Bools
    groups: Ints
    order: Ints
    strata: Ints

    @classmethod
    def draw(cls, groups: Ints, labels: Ints, predicted: Ints, seed: int) -> Self:
        """Let a third of the groups choose, spread evenly over the true and the predicted classes."""
        order = np.random.default_rng(seed).permutation(len(groups))
        _, firsts, member_of = np.unique(groups[order], return_index=True, return_inverse=True)
        if len(firsts) < 2:
            raise InputError("all the photos are in one group, so none can be held out. Give photos of more groups")
        places = np.argsort(np.lexsort((firsts, predicted[order][firsts], labels[order][firsts])))
        return cls((places % _CHOOSE_EVERY == 0)[member_of][np.argsort(order)], groups, order, np.zeros_like(order))

    def within(self, labels: Ints) -> Self:
        """Return the same split with a stratum for each label, and one for all the labels that have few photos."""
        _, strata, counts = np.unique(labels, return_inverse=True, return_counts=True)
        return self._replace(strata=np.where(counts[strata] >= _FEWEST_IN_A_STRATUM, strata, -1))

    def centred(self, values: Floats, rows: Ints) -> Floats:
        """Return `values`, which are those of the photos in `rows`, less their mean in each stratum."""
        centred, strata = values.astype(np.float64), self.strata[rows]
        for stratum in np.unique(strata):
            centred[strata == stratum] -= centred[strata == stratum].mean(axis=0)
        return centred

    def sides(self, selected: Bools) -> tuple[Ints, Ints]:
        """Return the selected photos that choose, and one of each held-out group, both in random order."""
        rows = self.order[selected[self.order]]
        held_out = rows[~self.choosing[rows]]
        return rows[self.choosing[rows]], held_out[np.sort(np.unique(self.groups[held_out], return_index=True)[1])]
