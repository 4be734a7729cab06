"""ELUDE (Ramaswamy et al. 2022): how much of a model the concepts explain, and how simple the rest is."""

from typing import NamedTuple

import numpy as np

from visaudit.arrays import Bools
from visaudit.stats.inference import mcnemar_p_value
from visaudit.studies.concepts.method.estimates import Analysis, Row, exact, gain, share
from visaudit.studies.concepts.method.fidelity import doublings
from visaudit.studies.concepts.method.ibd import decompose_classes
from visaudit.studies.concepts.method.linear import SparsePath, concept_path
from visaudit.studies.concepts.method.probe_set import ProbeSet, Task
from visaudit.studies.concepts.method.residual import Residual, fit_residual, learn_residual, random_directions
from visaudit.studies.concepts.settings import ConceptsSettings

_LISTED = 10


class Elude(NamedTuple):
    """ELUDE's results on one task."""

    analysis: Analysis
    residual: Residual | None  # At the chosen rank, strongest direction first.
    found: bool  # Whether it raises test fidelity.


def elude(probes: ProbeSet, task: Task, settings: ConceptsSettings, seed: int) -> Elude:
    """Explain a task by a sparse function of the concepts, and then fit a residual of each rank to what is left.

    The measures of a coarser task than the model's carry its number of classes, as in `elude_16_way_...`.
    """
    prefix = "elude_" if task is probes.task else f"elude_{task.class_count}_way_"
    path, test = concept_path(probes.concepts, task), task.split.test
    explained = path.chosen(probes.concepts)
    alone = task.agrees(explained, test)
    tables = {"elude_path": _path_rows(probes, task, path)}
    measures = {
        "share_explained": share(alone),
        "no_concepts": share(task.majority_agrees()),
        "concepts_used": exact(path.chosen.weight.any(axis=0).sum()),
    }
    residual, found = None, False
    if probes.features.size:
        features, rng = probes.scaled_features, np.random.default_rng(seed)
        most = min(task.class_count - 1, features.shape[1])  # The logits' differences have no higher rank.
        chosen, hits = min(settings.rank, most), {0: (alone, alone)}
        for rank in sorted({*doublings(most), chosen}):
            learnt = learn_residual(features, explained, task, rank)
            random = fit_residual(features, explained, task, random_directions(rank, features.shape[1], rng), False)
            hits[rank] = tuple(task.agrees(explained + fit.logits(features), test) for fit in (learnt, random))  # type: ignore[assignment]
            residual = learnt.ordered(features[task.split.train]) if rank == chosen else residual
        found = mcnemar_p_value(alone, hits[chosen][0]) <= settings.level
        measures |= {f"rank_{rank}_fidelity": share(learnt_hits) for rank, (learnt_hits, _) in hits.items() if rank} | {
            "rank": exact(chosen),
            "residual_fidelity": share(hits[chosen][0]),
            "residual_fidelity_random": share(hits[chosen][1]),
            "residual_gain": gain(hits[chosen][0], alone),
            "residual_gain_over_random": gain(*hits[chosen]),
            "residual_found": exact(found),
        }
        tables["elude_ranks"] = [
            {"ways": task.class_count, "rank": rank}
            | share(learnt_hits).columns("fidelity")
            | share(random_hits).columns("random")
            for rank, (learnt_hits, random_hits) in hits.items()
        ]
        if task is probes.task:
            tables["elude_by_class"] = _class_rows(task, {rank: learnt_hits for rank, (learnt_hits, _) in hits.items()})
    if task is probes.task:
        tables["elude_weights"] = _weight_rows(probes, path, settings.ibd_concepts)
    return Elude(Analysis(tables, {prefix + name: estimate for name, estimate in measures.items()}), residual, found)


def _path_rows(probes: ProbeSet, task: Task, path: SparsePath) -> list[Row]:
    return [
        {"ways": task.class_count, "penalty": float(penalty), "concepts": int(fit.weight.any(axis=0).sum())}
        | {"weights": int(np.count_nonzero(fit.weight)), "validation": float(validation), "knee": index == path.knee}
        | share(task.agrees(fit(probes.concepts), task.split.test)).columns("fidelity")
        for index, (penalty, fit, validation) in enumerate(zip(path.penalties, path.fits, path.validation, strict=True))
    ]


def _class_rows(task: Task, hits: dict[int, Bools]) -> list[Row]:
    predicted = task.predicted[task.split.test]
    return [
        {"class": name, "rank": rank, "images": int(rows.sum()), "fidelity": float(agrees[rows].mean())}
        for index, name in enumerate(task.class_names)
        if (rows := predicted == index).any()
        for rank, agrees in hits.items()
    ]


def _weight_rows(probes: ProbeSet, path: SparsePath, ibd_concepts: int) -> list[Row]:
    """List each class's largest signed weights, beside the concepts that IBD gives it."""
    parts, rows = decompose_classes(probes, ibd_concepts) if probes.features.size else None, []
    for index, (name, weights) in enumerate(zip(probes.task.class_names, path.chosen.weight, strict=True)):
        ibd = dict(zip(parts[index].concepts, parts[index].coefficients, strict=True)) if parts else {}
        largest = [int(column) for column in np.argsort(-np.abs(weights), kind="stable")[:_LISTED] if weights[column]]
        rows += [
            {"class": name, "concept": probes.concept_names[j], "elude": float(weights[j]), "ibd": float(ibd.get(j, 0))}
            for j in dict.fromkeys([*largest, *ibd])
        ]
    return rows
