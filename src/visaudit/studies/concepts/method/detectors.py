"""A linear detector for each concept, on the model's features. Its weights are the concept's vector."""

from dataclasses import dataclass

import numpy as np

from visaudit.arrays import Bools, Floats, Ints, unit_rows
from visaudit.stats.measures import auc
from visaudit.stats.probes import fit_concept_probes

GRID = (0.001, 0.005, 0.01, 0.05, 0.1, 0.5, 1.0, 5.0)


@dataclass(frozen=True)
class Detectors:
    vectors: Floats  # Concepts × features, at unit length.
    logits: Floats  # All rows × concepts.


def fit_detectors(features: Floats, concepts: Bools, train: Ints, validation: Ints) -> Detectors:
    """Each concept takes the C with its best validation AUC or, where it has none, the C that is best on average."""
    probes = [fit_concept_probes(features[train], concepts[train], c, one_scale=True) for c in GRID]
    aucs = np.array([defined_auc(probe.logits(features[validation]), concepts[validation]) for probe in probes])
    known = np.isfinite(aucs[0])
    best = np.where(known, aucs.argmax(axis=0), aucs[:, known].sum(axis=1).argmax())
    weights = np.array([probes[choice].weights[:, column] for column, choice in enumerate(best)]) / probes[0].scale
    bias = np.array([probes[choice].bias[column] for column, choice in enumerate(best)])
    return Detectors(unit_rows(weights), (features - probes[0].mean) @ weights.T + bias)


def defined_auc(scores: Floats, truth: Bools) -> Floats:
    """NaN for a column that has only one kind of row."""
    with np.errstate(invalid="ignore", divide="ignore"):
        return auc(scores, truth)
