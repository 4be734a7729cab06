"""Runs the chosen analyses on one or two probe sets."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from visaudit.progress import progress_bar
from visaudit.studies.concepts.method.dependence import probe_dependence
from visaudit.studies.concepts.method.directions import match_concepts
from visaudit.studies.concepts.method.elude import elude
from visaudit.studies.concepts.method.explanations import explain
from visaudit.studies.concepts.method.fidelity import fidelity_by_size
from visaudit.studies.concepts.method.groups import Groups, group_classes
from visaudit.studies.concepts.method.learnability import learnability
from visaudit.studies.concepts.method.problem import OTHER, ProbeSet
from visaudit.studies.concepts.method.residual import Residual
from visaudit.studies.concepts.method.results import Analysis, exact, share
from visaudit.studies.concepts.method.transfer import carry_over
from visaudit.studies.concepts.method.ufo import ufo
from visaudit.studies.concepts.settings import ANALYSES, AnalysisName, ConceptsSettings

_NEED_FEATURES = ("learnability", "ufo")


class Study(NamedTuple):
    analysis: Analysis
    residual: Residual | None  # ELUDE's leading directions, if they explain anything.


def chosen_analyses(settings: ConceptsSettings, probe_sets: int) -> list[AnalysisName]:
    return [
        own for own in ANALYSES if own in (settings.analyses or ANALYSES) and (own != "dependence" or probe_sets > 1)
    ]


def run_study(sets: Sequence[ProbeSet], settings: ConceptsSettings, seed: int) -> Study:
    probes, names, residual = sets[0], chosen_analyses(settings, len(sets)), None
    found = Analysis({}, {"classes_explained": exact(probes.task.ways), "concepts": exact(len(probes.concept_names))})
    found |= Analysis({}, {"images_explained": share(probes.task.predicted[probes.split.test] != OTHER)})
    if not probes.features.size:
        names = [name for name in names if name not in _NEED_FEATURES]
        found |= Analysis(
            {}, {}, ("No linear head was found in the model, so all that needs its features was left out.",)
        )
    levels = {coarse.task.ways: coarse for own in settings.groups if (coarse := group_classes(probes.task, own))}
    if len(levels) < len(settings.groups):
        found |= Analysis({}, {}, (f"A grouping was left out: it gives no new task among {probes.task.ways} classes.",))
    with progress_bar("Testing explanations", len(names), "analyses") as bar:
        for name in names:
            match name:
                case "explanations":
                    for own, prefix in zip(sets, ("", "second_"), strict=False):
                        found |= explain(own, settings, seed, prefix)
                case "dependence":
                    found |= probe_dependence(probes, sets[1], settings, seed)
                case "learnability":
                    found |= learnability(probes, settings, seed)
                case "fidelity":
                    found |= fidelity_by_size(probes, settings.level, seed)
                case "elude":
                    analysis, residual = _elude(probes, list(levels.values()), settings, seed)
                    found |= analysis
                case "ufo":
                    areas = _areas(probes)
                    for task in (probes.task, *(own.task for own in levels.values())):
                        found |= ufo(probes, task, areas, settings, seed)
            bar.update()
    return Study(found, residual)


def _elude(probes: ProbeSet, levels: Sequence[Groups], settings: ConceptsSettings, seed: int) -> Study:
    found, residual, helps = elude(probes, probes.task, settings, seed)
    for groups in levels:
        coarse = elude(probes, groups.task, settings, seed)
        found |= coarse.analysis
        if groups is levels[-1] and coarse.residual:
            found |= carry_over(probes, groups, coarse.residual, settings.rank, seed)
    if residual is None or not helps:
        return Study(found, None)
    leading = Residual(residual.directions[: settings.directions], residual.weights[: settings.directions])
    return Study(found | match_concepts(probes, leading, seed), leading)


def _areas(probes: ProbeSet) -> Mapping[str, float]:
    """The mean share of the model's view that each concept covers, where it is present."""
    covered: dict[str, list[float]] = {}
    for row in probes.split.train:
        for name, mask in (probes.regions.masks(int(row)) if probes.regions else {}).items():
            covered.setdefault(name, []).append(mask.mean())
    return {name: float(np.mean(own)) for name, own in covered.items()}
