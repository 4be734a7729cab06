"""Probe dependence (Ramaswamy et al. 2023, Overlooked Factors): how far explanations differ between two probe sets.

The control is two halves of one set. Halves have less data, and so disagree more by chance. The test therefore compares
halves with halves, on the concepts that both sets have. The whole sets, each with all its concepts, give the published
measure.
"""

import itertools
import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np

from visaudit.arrays import Floats
from visaudit.errors import InputError
from visaudit.stats.inference import mean_p_value
from visaudit.studies.concepts.method.estimates import Analysis, Estimate, Row, exact, mean
from visaudit.studies.concepts.method.ibd import decompose_classes
from visaudit.studies.concepts.method.linear import fit_baseline, strongest
from visaudit.studies.concepts.method.netdissect import dissect
from visaudit.studies.concepts.method.probe_set import OTHER, ConceptLabels, ProbeSet, defined_auc
from visaudit.studies.concepts.method.tcav import concept_scores
from visaudit.studies.concepts.settings import ConceptsSettings

COMPARISONS = ("whole_sets", "between_halves", "within_first", "within_second")
_MIN_PREVALENCE, _MOST_COMPARED, _FEWEST_ITEMS = 0.02, 5, 3

# By method, what it says of each item: a class's concepts, a concept's vector or scores, or a unit's concept.
Explanations = dict[str, dict[str, Any]]


def shared_concepts(first: ConceptLabels, second: ConceptLabels) -> list[str]:
    """Return the concepts that are common enough to fit in both probe sets, and refuse sets that have none."""

    def common(labels: ConceptLabels) -> set[str]:
        prevalence = labels.concepts[labels.split.train].mean(axis=0)
        return {name for name, share in zip(labels.concept_names, prevalence, strict=True) if share >= _MIN_PREVALENCE}

    if shared := sorted(common(first) & common(second)):
        return shared
    rare = sorted({*first.concept_names, *first.skipped} & {*second.concept_names, *second.skipped})
    cause = f"share only concepts too rare to fit, such as '{rare[0]}'" if rare else "have no concept in common"
    raise InputError(
        f"the probe sets '{first.name}' (with '{first.concept_names[0]}', ...) and '{second.name}' (with "
        f"'{second.concept_names[0]}', ...) {cause}. Label some of the same concepts in both, under the same names"
    )


def probe_dependence(first: ProbeSet, second: ProbeSet, settings: ConceptsSettings, seed: int) -> Analysis:
    """Test whether each method's explanation changes more between the probe sets than within either."""
    shared, rng = shared_concepts(first, second), np.random.default_rng(seed)
    top = min(_MOST_COMPARED, max(1, len(shared) // 3))  # Lists as long as the vocabulary could not differ.
    whole = [_explain(probe_set, top, settings.tcav_runs, seed) for probe_set in (first, second)]
    pairs: dict[str, list[Sequence[Explanations]]] = {name: [] for name in COMPARISONS} | {"whole_sets": [whole]}
    for _ in range(settings.halvings):
        ones, others = (
            [_explain(half, top, settings.tcav_runs, seed) for half in probe_set.only(shared).halves(rng)]
            for probe_set in (first, second)
        )
        pairs["between_halves"] += itertools.product(ones, others)
        pairs["within_first"].append(ones)
        pairs["within_second"].append(others)

    methods = [method for method in whole[0] if method in whole[1]]
    classes = sorted(set(first.task.class_names) & set(second.task.class_names))
    found = Analysis({}, {"shared_concepts": exact(len(shared)), "shared_classes": exact(len(classes))})
    for method in methods:
        items = (
            shared if method in ("vectors", "tcav") else [item for item in whole[0][method] if item in whole[1][method]]
        )
        table = {name: _disagreement(method, items, compared, classes) for name, compared in pairs.items()}
        found |= _test_dependence(method, items, table, whole, settings.level / len(methods))
    return found | _vectors(first, second, found) if "vectors" in methods else found


def _explain(probes: ProbeSet, top: int, runs: int, seed: int) -> Explanations:
    names, classes = probes.concept_names, probes.task.class_names
    weights = fit_baseline(probes.concepts, probes.task).weight
    explanations: Explanations = {
        "baseline": {name: [names[j] for j in strongest(w, top)] for name, w in zip(classes, weights, strict=True)}
    }
    if probes.features.size:
        parts, scores = decompose_classes(probes, top), concept_scores(probes, runs, seed)
        explanations["ibd"] = {
            name: [names[j] for j in part.concepts] for name, part in zip(classes, parts, strict=True)
        }
        explanations["vectors"] = dict(zip(names, probes.detectors.vectors, strict=True))
        explanations["tcav"] = {
            name: dict(zip(classes, row, strict=True)) for name, row in zip(names, scores, strict=True)
        }
    if probes.regions:
        labels = dissect(probes.regions, names, np.concatenate(probes.split)).labels
        explanations["netdissect"] = {
            str(unit): [] if label == OTHER else [names[label]] for unit, label in enumerate(labels)
        }
    return explanations


def _distance(method: str, one: Any, other: Any, classes: Sequence[str]) -> float:
    """Return 0 for the same answer, 1 for an unrelated one, and NaN where there is no answer to compare."""
    if method == "vectors":
        return float(1 - one @ other)
    if method == "tcav":
        return float(np.mean([abs(one[name] - other[name]) for name in classes])) if classes else np.nan
    return 1 - len({*one} & {*other}) / min(len(one), len(other)) if one and other else np.nan


def _disagreement(
    method: str, items: Sequence[str], pairs: Sequence[Sequence[Explanations]], classes: Sequence[str]
) -> Floats:
    distances = [[_distance(method, a[method][item], b[method][item], classes) for item in items] for a, b in pairs]
    with warnings.catch_warnings(action="ignore"):  # About an item with no answer in any pair.
        return np.nanmean(distances, axis=0)


def _test_dependence(
    method: str, items: Sequence[str], table: dict[str, Floats], whole: Sequence[Explanations], level: float
) -> Analysis:
    """Test whether halves of different sets disagree more than the halves of either one."""
    rows: list[Row] = [
        {"method": method, "item": item}
        | {name: float(values[index]) for name, values in table.items()}
        | {
            side: "; ".join(explanations[method][item]) if isinstance(explanations[method][item], list) else ""
            for side, explanations in zip(("first", "second"), whole, strict=True)
        }
        for index, item in enumerate(items)
        if any(np.isfinite(values[index]) for values in table.values())
    ]
    measures: dict[str, Estimate] = {}
    if (known := np.isfinite(table["whole_sets"])).any():
        measures["whole_sets"] = mean(table["whole_sets"][known], 0, 2 if method == "vectors" else 1)
    complete = np.isfinite([table[name] for name in COMPARISONS[1:]]).all(axis=0)
    if complete.sum() >= _FEWEST_ITEMS:
        measures |= {name: mean(table[name][complete], 0, 2 if method == "vectors" else 1) for name in COMPARISONS[1:]}
        excesses = [(table["between_halves"] - table[name])[complete] for name in COMPARISONS[2:]]
        measures["excess"] = mean(min(excesses, key=np.mean))
        measures["depends"] = exact(max(map(mean_p_value, excesses)) <= level)
    measures["items"] = exact(complete.sum())
    return Analysis(
        {"dependence": rows}, {f"dependence_{method}_{name}": estimate for name, estimate in measures.items()}
    )


def _vectors(first: ProbeSet, second: ProbeSet, judged: Analysis) -> Analysis:
    """Build the published table: each concept's test AUC in either set, and the cosine between its two vectors."""
    aucs = [
        dict(
            zip(
                probe_set.concept_names,
                defined_auc(probe_set.detectors.logits[test], probe_set.concepts[test]),
                strict=True,
            )
        )
        for probe_set, test in ((first, first.split.test), (second, second.split.test))
    ]
    rows = [
        {"concept": row["item"], "first_auc": aucs[0][row["item"]], "second_auc": aucs[1][row["item"]]}
        | {name: 1 - row[name] for name in COMPARISONS}
        for row in judged.tables["dependence"]
        if row["method"] == "vectors"
    ]
    return Analysis(
        {"concept_vectors": rows}, {"concept_cosine": mean(np.array([r["whole_sets"] for r in rows]), -1, 1)}
    )
