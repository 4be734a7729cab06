"""Which labelled attributes can serve as concepts."""

import numpy as np

from visaudit.arrays import Bools


def usable_concepts(attributes: Bools, train: Bools, min_prevalence: float) -> Bools:
    """Those common enough in training. One that is constant in a split can be neither learnt nor scored."""
    varies = [part.any(axis=0) & ~part.all(axis=0) for part in (attributes[train], attributes[~train])]
    return np.all(varies, axis=0) & (attributes[train].sum(axis=0) >= min_prevalence * train.sum())
