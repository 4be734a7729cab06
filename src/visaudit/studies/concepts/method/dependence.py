"""How far explanations of one model differ between two probe sets, beside two halves of one set.

Halves have less data, and so disagree more by chance. The test therefore compares halves with halves, on the concepts
that both sets have. The whole sets, each with its own concepts, give the published measure.
"""

import itertools
import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np

from visaudit.arrays import Floats
from visaudit.errors import InputError
from visaudit.stats.inference import mean_p_value
from visaudit.studies.concepts.method.detectors import defined_auc
from visaudit.studies.concepts.method.ibd import decompose_classes
from visaudit.studies.concepts.method.linear import fit_baseline, strongest
from visaudit.studies.concepts.method.netdissect import dissect
from visaudit.studies.concepts.method.problem import OTHER, Labels, ProbeSet
from visaudit.studies.concepts.method.results import Analysis, Estimate, Row, exact, mean
from visaudit.studies.concepts.method.tcav import concept_scores
from visaudit.studies.concepts.settings import ConceptsSettings

COMPARISONS = ("whole_sets", "between_halves", "within_first", "within_second")
_MIN_PREVALENCE, _MOST_COMPARED, _FEWEST_ITEMS = 0.02, 5, 3

# By method, what it says of each item: a class's concepts, a concept's vector or scores, or a unit's concept.
Said = dict[str, dict[str, Any]]


def shared_concepts(first: Labels, second: Labels) -> list[str]:
    def common(labels: Labels) -> set[str]:
        prevalence = labels.concepts[labels.split.train].mean(axis=0)
        return {name for name, own in zip(labels.concept_names, prevalence, strict=True) if own >= _MIN_PREVALENCE}

    if shared := sorted(common(first) & common(second)):
        return shared
    rare = sorted({*first.concept_names, *first.skipped} & {*second.concept_names, *second.skipped})
    cause = f"share only concepts too rare to fit, such as '{rare[0]}'" if rare else "have no concept in common"
    raise InputError(
        f"the probe sets '{first.name}' (with '{first.concept_names[0]}', ...) and '{second.name}' (with "
        f"'{second.concept_names[0]}', ...) {cause}. Label some of the same concepts in both, under the same names"
    )


def probe_dependence(first: ProbeSet, second: ProbeSet, settings: ConceptsSettings, seed: int) -> Analysis:
    shared, rng = shared_concepts(first, second), np.random.default_rng(seed)
    top = min(_MOST_COMPARED, max(1, len(shared) // 3))  # Lists as long as the vocabulary could not differ.
    whole = [_explain(own, top, settings.tcav_runs, seed) for own in (first, second)]
    pairs: dict[str, list[Sequence[Said]]] = {name: [] for name in COMPARISONS} | {"whole_sets": [whole]}
    for _ in range(settings.halvings):
        ones, others = (
            [_explain(half, top, settings.tcav_runs, seed) for half in own.only(shared).halves(rng)]
            for own in (first, second)
        )
        pairs["between_halves"] += itertools.product(ones, others)
        pairs["within_first"].append(ones)
        pairs["within_second"].append(others)

    methods = [method for method in whole[0] if method in whole[1]]
    classes = sorted(set(first.task.class_names) & set(second.task.class_names))
    found = Analysis({}, {"shared_concepts": exact(len(shared)), "shared_classes": exact(len(classes))})
    for method in methods:
        items = (
            shared if method in ("vectors", "tcav") else [own for own in whole[0][method] if own in whole[1][method]]
        )
        table = {name: _disagreement(method, items, own, classes) for name, own in pairs.items()}
        found |= _judge(method, items, table, whole, settings.level / len(methods))
    return found | _vectors(first, second, found) if "vectors" in methods else found


def _explain(probes: ProbeSet, top: int, runs: int, seed: int) -> Said:
    names, classes = probes.concept_names, probes.task.class_names
    weights = fit_baseline(probes.concepts, probes.task).weight
    said: Said = {
        "baseline": {own: [names[j] for j in strongest(w, top)] for own, w in zip(classes, weights, strict=True)}
    }
    if probes.features.size:
        parts, scores = decompose_classes(probes, top), concept_scores(probes, runs, seed)
        said["ibd"] = {own: [names[j] for j in part.concepts] for own, part in zip(classes, parts, strict=True)}
        said["vectors"] = dict(zip(names, probes.detectors.vectors, strict=True))
        said["tcav"] = {name: dict(zip(classes, own, strict=True)) for name, own in zip(names, scores, strict=True)}
    if probes.regions:
        labels = dissect(probes.regions, names, np.concatenate(probes.split)).labels
        said["netdissect"] = {str(unit): [] if own == OTHER else [names[own]] for unit, own in enumerate(labels)}
    return said


def _distance(method: str, one: Any, other: Any, classes: Sequence[str]) -> float:
    """From 0 for the same answer to 1 for an unrelated one. NaN where there is no answer to compare."""
    if method == "vectors":
        return float(1 - one @ other)
    if method == "tcav":
        return float(np.mean([abs(one[name] - other[name]) for name in classes])) if classes else np.nan
    return 1 - len({*one} & {*other}) / min(len(one), len(other)) if one and other else np.nan


def _disagreement(method: str, items: Sequence[str], pairs: Sequence[Sequence[Said]], classes: Sequence[str]) -> Floats:
    distances = [[_distance(method, a[method][item], b[method][item], classes) for item in items] for a, b in pairs]
    with warnings.catch_warnings(action="ignore"):  # About an item with no answer in any pair.
        return np.nanmean(distances, axis=0)


def _judge(
    method: str, items: Sequence[str], table: dict[str, Floats], whole: Sequence[Said], level: float
) -> Analysis:
    """The probe set matters if the halves of different sets disagree more than the halves of either one."""
    rows: list[Row] = [
        {"method": method, "item": item}
        | {name: float(values[index]) for name, values in table.items()}
        | {
            side: "; ".join(said[method][item]) if isinstance(said[method][item], list) else ""
            for side, said in zip(("first", "second"), whole, strict=True)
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
    return Analysis({"dependence": rows}, {f"dependence_{method}_{name}": own for name, own in measures.items()})


def _vectors(first: ProbeSet, second: ProbeSet, judged: Analysis) -> Analysis:
    """The published table: each concept's test AUC in either set, and the cosine between its two vectors."""
    aucs = [
        dict(zip(own.concept_names, defined_auc(own.detectors.logits[test], own.concepts[test]), strict=True))
        for own, test in ((first, first.split.test), (second, second.split.test))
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
