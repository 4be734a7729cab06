"""The four explanations that Overlooked Factors (Ramaswamy et al. 2023) compares, each beside its control."""

from dataclasses import replace

import numpy as np

from visaudit.studies.concepts.method.estimates import Analysis, Row, mean, share
from visaudit.studies.concepts.method.ibd import decompose_classes
from visaudit.studies.concepts.method.linear import fit_baseline, strongest
from visaudit.studies.concepts.method.netdissect import dissect
from visaudit.studies.concepts.method.probe_set import OTHER, ProbeSet, Regions, defined_auc
from visaudit.studies.concepts.method.tcav import run_tcav
from visaudit.studies.concepts.settings import ConceptsSettings

_LISTED = 5


def explain(probes: ProbeSet, settings: ConceptsSettings, seed: int, prefix: str = "") -> Analysis:
    """Run the linear baseline, TCAV, IBD and NetDissect on a probe set, and put `prefix` before each measure's name."""
    order = np.random.default_rng(seed).permutation(len(probes.concepts))
    shuffled = replace(probes, concepts=probes.concepts[order])
    found = _baseline(probes, shuffled)
    if probes.features.size:
        found |= _tcav(probes, settings, seed) | _ibd(probes, shuffled, settings.ibd_concepts)
    if probes.regions:
        found |= _netdissect(probes, probes.regions, seed)
    return Analysis(
        {name: [{"probes": probes.name, **row} for row in rows] for name, rows in found.tables.items()},
        {prefix + name: value for name, value in found.measures.items()},
    )


def _baseline(probes: ProbeSet, shuffled: ProbeSet) -> Analysis:
    task, fit = probes.task, fit_baseline(probes.concepts, probes.task)
    control = fit_baseline(shuffled.concepts, task)(shuffled.concepts)
    rows = [
        {"class": name, "concept": probes.concept_names[column], "weight": float(weights[column])}
        for name, weights in zip(task.class_names, fit.weight, strict=True)
        for column in strongest(weights, _LISTED)
    ]
    measures = {
        "baseline_fidelity": share(task.agrees(fit(probes.concepts), task.split.test)),
        "baseline_fidelity_shuffled": share(task.agrees(control, task.split.test)),
    }
    return Analysis({"baseline": rows}, measures)


def _tcav(probes: ProbeSet, settings: ConceptsSettings, seed: int) -> Analysis:
    found, level, test = (
        run_tcav(probes, settings.tcav_runs, settings.random_concepts, seed),
        settings.level,
        probes.split.test,
    )
    rows: list[Row] = [
        {
            "class": name,
            "concept": concept,
            "score": float(found.scores[column, index]),
            "p_value": float(found.p_values[column, index]),
            "published_p_value": float(found.published_p_values[column, index]),
        }
        for index, name in enumerate(probes.task.class_names)
        for column, concept in enumerate(probes.concept_names)
    ]
    measures = {
        "concept_auc": mean(defined_auc(probes.detectors.logits[test], probes.concepts[test]), 0, 1),
        "tcav_significant": share(found.p_values <= level),
        "tcav_significant_published_test": share(found.published_p_values <= level),
        "tcav_false_alarms": share(found.random_p_values <= level),
        "tcav_false_alarms_published_test": share(found.random_published_p_values <= level),
    }
    return Analysis({"tcav": rows}, measures)


def _ibd(probes: ProbeSet, shuffled: ProbeSet, most: int) -> Analysis:
    found, control = decompose_classes(probes, most), decompose_classes(shuffled, most)
    rows = [
        {
            "class": name,
            "concept": probes.concept_names[column],
            "weight": float(weight),
            "explained": decomposition.explained,
        }
        for name, decomposition in zip(probes.task.class_names, found, strict=True)
        for column, weight in zip(decomposition.concepts, decomposition.coefficients, strict=True)
    ]
    shares = {"ibd_explained": found, "ibd_explained_shuffled": control}
    return Analysis(
        {"ibd": rows},
        {name: mean(np.array([part.explained for part in parts]), 0, 1) for name, parts in shares.items()},
    )


def _netdissect(probes: ProbeSet, regions: Regions, seed: int) -> Analysis:
    rows, names = np.arange(len(probes.concepts)), probes.concept_names
    found, control = (
        dissect(regions, names, rows, mask_rows) for mask_rows in (rows, np.random.default_rng(seed).permutation(rows))
    )
    table = [
        {"masks": masks, "unit": unit, "concept": names[label], "iou": float(dissection.ious[unit, label])}
        for masks, dissection in (("own", found), ("shuffled", control))
        for unit, label in enumerate(dissection.labels)
        if label != OTHER
    ]
    measures = {
        "units_labelled": share(found.labels != OTHER),
        "units_labelled_shuffled": share(control.labels != OTHER),
    }
    return Analysis({"netdissect": table}, measures)
