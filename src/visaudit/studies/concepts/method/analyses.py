"""Runs the chosen analyses on one or two probe sets."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from visaudit.progress import progress_bar
from visaudit.studies.concepts.method.dependence import probe_dependence
from visaudit.studies.concepts.method.directions import match_concepts
from visaudit.studies.concepts.method.elude import elude
from visaudit.studies.concepts.method.estimates import Analysis, exact, share
from visaudit.studies.concepts.method.explanations import explain
from visaudit.studies.concepts.method.fidelity import fidelity_by_size
from visaudit.studies.concepts.method.groups import Groups, group_classes
from visaudit.studies.concepts.method.learnability import learnability
from visaudit.studies.concepts.method.probe_set import OTHER, ProbeSet
from visaudit.studies.concepts.method.residual import Residual
from visaudit.studies.concepts.method.transfer import transfer_directions
from visaudit.studies.concepts.method.ufo import ufo
from visaudit.studies.concepts.settings import ANALYSES, AnalysisName, ConceptsSettings

_NEED_FEATURES = ("learnability", "ufo")


class Outcome(NamedTuple):
    """The tables and measures of some analyses, with the residual that is left to illustrate."""

    analysis: Analysis
    residual: Residual | None  # ELUDE's leading directions, if they explain anything.


def chosen_analyses(settings: ConceptsSettings, probe_sets: int) -> list[AnalysisName]:
    """Return the analyses that the settings ask for, less `dependence` if there is only one probe set."""
    return [
        name
        for name in ANALYSES
        if name in (settings.analyses or ANALYSES) and (name != "dependence" or probe_sets > 1)
    ]


def run_analyses(sets: Sequence[ProbeSet], settings: ConceptsSettings, seed: int) -> Outcome:
    """Run each chosen analysis that the model allows, and join their results."""
    probes, names, residual = sets[0], chosen_analyses(settings, len(sets)), None
    found = Analysis(
        {}, {"classes_explained": exact(probes.task.class_count), "concepts": exact(len(probes.concept_names))}
    )
    found |= Analysis({}, {"images_explained": share(probes.task.predicted[probes.split.test] != OTHER)})
    if not probes.features.size:
        names = [name for name in names if name not in _NEED_FEATURES]
        found |= Analysis(
            {}, {}, ("No linear head was found in the model, so all that needs its features was left out.",)
        )
    levels = {
        coarse.task.class_count: coarse
        for grouping in settings.groups
        if (coarse := group_classes(probes.task, grouping))
    }
    if len(levels) < len(settings.groups):
        found |= Analysis(
            {}, {}, (f"A grouping was left out: it gives no new task among {probes.task.class_count} classes.",)
        )
    with progress_bar("Testing explanations", len(names), "analyses") as bar:
        for name in names:
            match name:
                case "explanations":
                    for probe_set, prefix in zip(sets, ("", "second_"), strict=False):
                        found |= explain(probe_set, settings, seed, prefix)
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
                    for task in (probes.task, *(groups.task for groups in levels.values())):
                        found |= ufo(probes, task, areas, settings, seed)
            bar.update()
    return Outcome(found, residual)


def _elude(probes: ProbeSet, levels: Sequence[Groups], settings: ConceptsSettings, seed: int) -> Outcome:
    found, residual, helps = elude(probes, probes.task, settings, seed)
    for groups in levels:
        coarse = elude(probes, groups.task, settings, seed)
        found |= coarse.analysis
        if groups is levels[-1] and coarse.residual:
            found |= transfer_directions(probes, groups, coarse.residual, settings.rank, seed)
    if residual is None or not helps:
        return Outcome(found, None)
    leading = Residual(residual.directions[: settings.directions], residual.weights[: settings.directions])
    return Outcome(found | match_concepts(probes, leading, seed), leading)


def _areas(probes: ProbeSet) -> Mapping[str, float]:
    """Return the mean share of the model's view that each concept covers, where it is present."""
    covered: dict[str, list[float]] = {}
    for row in probes.split.train:
        for name, mask in (probes.regions.masks(int(row)) if probes.regions else {}).items():
            covered.setdefault(name, []).append(mask.mean())
    return {name: float(np.mean(shares)) for name, shares in covered.items()}
