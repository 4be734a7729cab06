"""UFO (Ramaswamy et al. 2023): explanations at three levels of understandability and two of faithfulness."""

import itertools
from collections.abc import Mapping
from typing import NamedTuple, get_args

import numpy as np
from scipy.special import expit

from visaudit.arrays import Bools, Floats, Ints
from visaudit.studies.concepts.method.estimates import HUMAN_LIMIT, Analysis, Estimate, Row, exact, mean, share
from visaudit.studies.concepts.method.fidelity import doublings
from visaudit.studies.concepts.method.learnability import normalised_ap
from visaudit.studies.concepts.method.probe_set import ProbeSet, Task, defined_auc
from visaudit.studies.concepts.method.ufo_selection import Faithfulness, Selection, TrainingRows, refit, select
from visaudit.studies.concepts.settings import ConceptsSettings

ENCODINGS = ("labels", "probabilities", "logits")  # From most understandable to least.
_TOP = 10


class Variant(NamedTuple):
    """One of UFO's six settings: what the explanation must match, and how the concepts are encoded."""

    faithfulness: Faithfulness
    encoding: str

    def __str__(self) -> str:
        return f"{self.faithfulness}_{self.encoding}"


VARIANTS = [Variant(*pair) for pair in itertools.product(get_args(Faithfulness), ENCODINGS)]


class _Explainer:
    def __init__(self, probes: ProbeSet, task: Task, detector_weight: float) -> None:
        logits, validation = probes.detectors.logits, probes.split.validation
        self.task, self.logits = task, _centred(task.logits)
        self.encoded = dict(zip(ENCODINGS, (probes.concepts.astype(float), expit(logits), logits), strict=True))
        losses = np.logaddexp(0, np.where(probes.concepts, -logits, logits))[validation].mean(axis=0)
        self._costs = detector_weight * losses

    def sample(self, variant: Variant, rows: Ints) -> TrainingRows:
        return TrainingRows(self.encoded[variant.encoding][rows], self.logits[rows], self.task.targets(rows))

    def fit(self, variant: Variant, budget: int, rows: Ints) -> Selection:
        return select(self.sample(variant, rows), variant.faithfulness, budget, self._costs)

    def test(self, variant: Variant, found: Selection) -> tuple[Floats, Bools]:
        """Return each test row's squared error in the logits, and whether its class is matched."""
        logits, rows = _centred(found.fit(self.encoded[variant.encoding])), self.task.split.test
        return np.square(logits - self.logits)[rows].mean(axis=1), self.task.agrees(logits, rows)


def ufo(probes: ProbeSet, task: Task, areas: Mapping[str, float], settings: ConceptsSettings, seed: int) -> Analysis:
    """Fit every variant within a budget of concepts, and compare their errors and the concepts that they choose.

    The measures of a coarser task than the model's carry its number of classes, as in `ufo_16_way_...`.
    """
    explainer, rng = _Explainer(probes, task, settings.detector_weight), np.random.default_rng(seed)
    count, train = len(probes.concept_names), task.split.train
    # With every concept in the budget there would be no selection to compare.
    budget = min(settings.budget or min(HUMAN_LIMIT // (1 + (task.class_count == 2)), count // 2), count)
    sizes = sorted({budget, *(size for size in doublings(min(count, 2 * budget)) if size >= budget // 8)})
    curve: list[Row] = []
    measures, errors, whole, order = {"budget": exact(budget)}, {}, {}, rng.permutation(count)
    for variant, size in itertools.product(VARIANTS, sizes if task is probes.task else [budget]):
        found = explainer.fit(variant, size, train)
        error, hits = explainer.test(variant, found)
        control = explainer.test(variant, refit(explainer.sample(variant, train), variant.faithfulness, order[:size]))
        estimates = {"mse": mean(error, 0), "fidelity": share(hits), "random_mse": mean(control[0], 0)}
        estimates["random_fidelity"] = share(control[1])
        curve.append(
            variant._asdict()
            | {"budget": size}
            | {key: value for name, estimate in estimates.items() for key, value in estimate.columns(name).items()}
        )
        if size == budget:
            whole[variant], errors[variant] = found, error
            measures |= {f"{variant}_{name}": value for name, value in estimates.items()}
    for first, second in itertools.combinations(VARIANTS, 2):
        if first.encoding == second.encoding:
            measures[f"{first.encoding}_mse_least_minus_somewhat"] = mean(errors[second] - errors[first])
        elif first.faithfulness == second.faithfulness:
            measures[f"{first}_mse_minus_{second.encoding}"] = mean(errors[first] - errors[second])
    measures["logit_variance"] = mean(
        np.square(explainer.logits - explainer.logits[train].mean(0))[task.split.test].mean(1)
    )

    resamples = [rng.choice(train, len(train)) for _ in range(settings.ufo_runs)]
    runs = [{variant: explainer.fit(variant, budget, rows) for variant in VARIANTS} for rows in resamples]
    found_all = (
        Analysis({"ufo": curve}, measures) | _chosen(probes, whole, runs, areas) | _overlap(explainer, whole, runs)
    )
    prefix = "ufo_" if task is probes.task else f"ufo_{task.class_count}_way_"
    return Analysis(
        {name: [{"ways": task.class_count, **row} for row in rows] for name, rows in found_all.tables.items()},
        {prefix + name: value for name, value in found_all.measures.items()},
    )


Fits = Mapping[Variant, Selection]


def _chosen(
    probes: ProbeSet, whole: Fits, runs: list[dict[Variant, Selection]], areas: Mapping[str, float]
) -> Analysis:
    """Describe what kind of concept each variant prefers, with intervals over the runs."""
    scores, truth = probes.detectors.logits[probes.split.test], probes.concepts[probes.split.test]
    traits = {
        "frequency": probes.concepts.mean(axis=0),
        "ap": normalised_ap(scores, truth, len(truth) / 2),
        "auc": defined_auc(scores, truth),
    } | ({"area": np.array([areas.get(name, 0.0) for name in probes.concept_names])} if areas else {})
    measures: dict[str, Estimate] = {f"all_concepts_{name}": mean(values, 0, 1) for name, values in traits.items()}
    for variant, (name, values) in itertools.product(VARIANTS, traits.items()):
        measures[f"{variant}_chosen_{name}"] = mean(
            np.array([values[run[variant].concepts].mean() for run in runs]), 0, 1
        )
    rows = [
        variant._asdict()
        | {"concept": probes.concept_names[column], "runs": sum(column in run[variant].concepts for run in runs)}
        | {name: float(values[column]) for name, values in traits.items()}
        for variant in VARIANTS
        for column in whole[variant].concepts
    ]
    return Analysis({"ufo_concepts": rows}, measures)


def _overlap(explainer: _Explainer, whole: Fits, runs: list[dict[Variant, Selection]]) -> Analysis:
    """Count the top concepts of a class that two variants share. The control is one variant on two resamples."""
    top = min(_TOP, len(whole[VARIANTS[0]].concepts))

    def tops(variant: Variant, found: Selection) -> list[set[int]]:
        spread = explainer.encoded[variant.encoding][explainer.task.split.train].std(axis=0)
        sizes = np.abs(found.fit.weight * spread)[:, found.concepts]
        return [set(found.concepts[np.argsort(-row, kind="stable")[:top]].tolist()) for row in sizes]

    def shared(one: list[set[int]], other: list[set[int]]) -> list[int]:
        return [len(first & second) for first, second in zip(one, other, strict=True)]

    main, *others = ({variant: tops(variant, fits[variant]) for variant in VARIANTS} for fits in (whole, *runs))
    counts = {(a, b): shared(main[a], main[b]) for a, b in itertools.combinations(VARIANTS, 2)}
    again = np.array(  # Pairs of runs × settings × settings × classes.
        [
            [[shared(one[a], other[b]) for b in VARIANTS] for a in VARIANTS]
            for one, other in itertools.combinations(others, 2)
        ]
    )
    same = np.eye(len(VARIANTS), dtype=bool)
    within, between = (again[:, which].mean(axis=(0, 1)) / top for which in (same, ~same))
    compared = [(a, b, overlaps) for (a, b), overlaps in counts.items()] + [
        (a, a, again[:, i, i]) for i, a in enumerate(VARIANTS)
    ]
    rows = [
        {"first": str(a), "second": str(b), "shared": shared_count, "classes": int(classes)}
        for a, b, overlaps in compared
        for shared_count, classes in enumerate(np.bincount(np.ravel(overlaps), minlength=top + 1))
    ]
    measures = {
        "overlap": mean(np.mean(list(counts.values()), axis=0) / top, 0, 1),
        "overlap_between_resampled": mean(between, 0, 1),
        "overlap_within_resampled": mean(within, 0, 1),
        "overlap_lost_to_setting": mean(within - between, -1, 1),
    }
    return Analysis({"ufo_overlap": rows}, measures)


def _centred(logits: Floats) -> Floats:
    """Remove what a row's logits share, which changes no probability and which cross-entropy cannot learn."""
    return logits - logits.mean(axis=1, keepdims=True)
