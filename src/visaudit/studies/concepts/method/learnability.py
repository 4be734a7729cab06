"""Learnability (Ramaswamy et al. 2023, Overlooked Factors): whether a class's concepts are harder to learn than it."""

import warnings

import numpy as np
from scipy.stats import rankdata

from visaudit.arrays import Bools, Floats
from visaudit.studies.concepts.method.estimates import Analysis, Row, bootstrap, exact, share
from visaudit.studies.concepts.method.ibd import decompose_classes
from visaudit.studies.concepts.method.probe_set import OTHER, ProbeSet, defined_auc, fit_detectors, positions
from visaudit.studies.concepts.settings import ConceptsSettings

_RESAMPLES, _FEWEST_TEST = 200, 3
# Near an AP of 1 the intervals are so narrow that 99.9% would be "clearly" above 99.7%.
_LEAST_GAP = 0.01


def normalised_ap(scores: Floats, truth: Bools, positives: float, counts: Floats | None = None) -> Floats:
    """Return each column's average precision as if it had `positives` positive rows, so that all compare fairly.

    `counts` is resamples × rows, and gives a result for each resample, which is NaN where it has no positive row.
    """
    order = np.argsort(-scores.T, axis=1, kind="stable")
    hits = np.take_along_axis(truth.T, order, axis=1)
    column, place = np.nonzero(hits)
    # Rows that tie share the precision of the last of them.
    last = rankdata(-scores, "max", axis=0).astype(int)[order[column, place], column] - 1
    results = []
    for count in np.ones((1, len(scores)), np.float32) if counts is None else counts:
        weights = count[order]
        found, ranked = (weights * hits).cumsum(axis=1), weights.cumsum(axis=1)
        total = np.where(found[:, -1] > 0, found[:, -1], np.nan)
        recalled = found[column, last] / total[column] * positives
        precision = recalled / np.maximum(recalled + (ranked[column, last] - found[column, last]), 1e-12)
        results.append(np.bincount(column, precision * weights[column, place], len(hits)) / total)
    return results[0] if counts is None else np.array(results)


def learnability(probes: ProbeSet, settings: ConceptsSettings, seed: int) -> Analysis:
    """Fit the same detectors to classes as to concepts, and flag a class that is clearly easier than its concepts."""
    task, (train, validation, test), rng = probes.task, probes.split, np.random.default_rng(seed)
    labels = positions(probes.classes, task.outputs)
    labelled = bool((labels != OTHER).mean() >= 0.5)
    members = (labels if labelled else task.predicted)[:, None] == np.arange(task.class_count)
    enough = [np.minimum(members[rows].sum(axis=0), (~members[rows]).sum(axis=0)) for rows in (train, test)]
    classes = np.flatnonzero(np.minimum(*enough) >= _FEWEST_TEST)
    if not len(classes):
        return Analysis({}, {}, (f"Learnability was left out: no class has {_FEWEST_TEST} test images.",))

    class_logits = fit_detectors(probes.features, members[:, classes], train, validation).logits
    scores = np.hstack([probes.detectors.logits, class_logits])[test]
    truth, count = np.hstack([probes.concepts, members[:, classes]])[test], len(probes.concept_names)
    resamples = rng.multinomial(len(test), np.full(len(test), 1 / len(test)), _RESAMPLES).astype(np.float32)
    positives = len(test) / task.class_count
    ap, draws = normalised_ap(scores, truth, positives), normalised_ap(scores, truth, positives, resamples)
    chance, aucs = normalised_ap(rng.permutation(scores), truth, positives), defined_auc(scores, truth)
    names = [*probes.concept_names, *(task.class_names[index] for index in classes)]
    table: list[Row] = [
        {"kind": "concept" if column < count else "class", "name": name, "prevalence": float(truth[:, column].mean())}
        | bootstrap(ap[column], draws[:, column]).columns("ap")
        | {"shuffled_ap": float(chance[column]), "auc": float(aucs[column])}
        for column, name in enumerate(names)
    ]

    explanations, verdicts = decompose_classes(probes, settings.ibd_concepts), []
    for column, index in enumerate(classes, start=count):
        if used := explanations[index].concepts:
            gap = bootstrap(ap[column] - np.median(ap[used]), draws[:, column] - _medians(draws[:, used]))
            verdicts.append(
                {"class": names[column], "ap": float(ap[column]), "concepts_ap": float(np.median(ap[used]))}
                | gap.columns("gap")
                | {"flagged": gap.low > _LEAST_GAP, "harder": int((ap[used] < ap[column]).sum())}
                | {"concepts": [names[concept] for concept in used], "concept_aps": ap[used].tolist()}
            )
    of_concepts, of_classes = _medians(draws[:, :count]), _medians(draws[:, count:])
    measures = {
        "concept_ap_median": bootstrap(np.median(ap[:count]), of_concepts),
        "class_ap_median": bootstrap(np.median(ap[count:]), of_classes),
        "class_minus_concept_ap": bootstrap(np.median(ap[count:]) - np.median(ap[:count]), of_classes - of_concepts),
        "shuffled_ap_median": bootstrap(
            np.median(chance), np.median(rng.choice(chance, (_RESAMPLES, len(ap))), axis=1)
        ),
        "classes_are_labelled": exact(labelled),
    }
    if verdicts:
        measures["classes_flagged"] = share(np.array([verdict["flagged"] for verdict in verdicts]))
        measures["classes_with_a_harder_concept"] = share(np.array([verdict["harder"] for verdict in verdicts]) > 0)
    return Analysis({"learnability": table, "learnability_by_class": verdicts}, measures)


def _medians(draws: Floats) -> Floats:
    with warnings.catch_warnings(action="ignore"):  # About a resample that misses every positive row.
        return np.nanmedian(draws, axis=1)
