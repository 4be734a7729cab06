"""How well each concept can be read off one stage of a backbone."""

from typing import NamedTuple

from visaudit.arrays import Bools, Floats
from visaudit.stats.measures import auc, f1_score
from visaudit.stats.probes import fit_concept_probes


class StageProbes(NamedTuple):
    auc: Floats  # Per concept, on the held-out rows.
    f1: Floats
    weights: Floats  # Features × concepts.


def probe_stage(features: Floats, concepts: Bools, train: Bools, c: float) -> StageProbes:
    probes = fit_concept_probes(features[train], concepts[train], c)
    logits, truth = probes.logits(features[~train]), concepts[~train]
    return StageProbes(auc(logits, truth), f1_score(logits > 0, truth), probes.weights)
