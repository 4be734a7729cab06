"""At which depth can each concept be read off a backbone?"""

from collections.abc import Sequence

import numpy as np

from visaudit.arrays import Bools, Floats
from visaudit.stats.measures import auc
from visaudit.stats.probes import fit_concept_probes


def varies_in_both_splits(concepts: Bools, train: Bools) -> Bools:
    """A concept that is constant in either split can be neither learnt nor scored."""
    return np.all([part.any(axis=0) & ~part.all(axis=0) for part in (concepts[train], concepts[~train])], axis=0)


def auc_by_stage(stages: Sequence[Floats], concepts: Bools, train: Bools) -> Floats:
    """Stages × concepts: the held-out AUC of a linear probe."""
    return np.stack(
        [
            auc(fit_concept_probes(features[train], concepts[train]).logits(features[~train]), concepts[~train])
            for features in stages
        ]
    )
