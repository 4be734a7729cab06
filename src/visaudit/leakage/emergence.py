"""At which depth can each concept be read off a backbone?"""

from collections.abc import Sequence

import numpy as np

from visaudit.arrays import Bools, Floats
from visaudit.stats.measures import auc
from visaudit.stats.probes import fit_concept_probes


def auc_by_stage(stages: Sequence[Floats], concepts: Bools, train: Bools, c: float) -> Floats:
    """Stages × concepts: the held-out AUC of a linear probe."""

    def held_out_auc(features: Floats) -> Floats:
        probes = fit_concept_probes(features[train], concepts[train], c)
        return auc(probes.logits(features[~train]), concepts[~train])

    return np.stack([held_out_auc(features) for features in stages])
