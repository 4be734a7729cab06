"""UFO (Ramaswamy et al.): explanations at three levels of understandability and two of faithfulness."""

import itertools
from collections.abc import Mapping
from typing import NamedTuple, get_args

import numpy as np
from scipy.special import expit

from visaudit.arrays import Bools, Floats, Ints
from visaudit.studies.concepts.method.budget import Budgeted, Faithfulness, Sample, refit, select
from visaudit.studies.concepts.method.detectors import defined_auc
from visaudit.studies.concepts.method.fidelity import doublings
from visaudit.studies.concepts.method.learnability import normalised_ap
from visaudit.studies.concepts.method.problem import ProbeSet, Task
from visaudit.studies.concepts.method.results import HUMAN_LIMIT, Analysis, Estimate, Row, exact, mean, share
from visaudit.studies.concepts.settings import ConceptsSettings

ENCODINGS = ("labels", "probabilities", "logits")  # From most understandable to least.
_TOP = 10


class Setting(NamedTuple):
    faithfulness: Faithfulness
    encoding: str

    def __str__(self) -> str:
        return f"{self.faithfulness}_{self.encoding}"


SETTINGS = [Setting(*own) for own in itertools.product(get_args(Faithfulness), ENCODINGS)]


class _Explainer:
    def __init__(self, probes: ProbeSet, task: Task, detector_weight: float) -> None:
        logits, validation = probes.detectors.logits, probes.split.validation
        self.task, self.logits = task, _centred(task.logits)
        self.encoded = dict(zip(ENCODINGS, (probes.concepts.astype(float), expit(logits), logits), strict=True))
        losses = np.logaddexp(0, np.where(probes.concepts, -logits, logits))[validation].mean(axis=0)
        self._costs = detector_weight * losses

    def sample(self, setting: Setting, rows: Ints) -> Sample:
        return Sample(self.encoded[setting.encoding][rows], self.logits[rows], self.task.targets(rows))

    def fit(self, setting: Setting, budget: int, rows: Ints) -> Budgeted:
        return select(self.sample(setting, rows), setting.faithfulness, budget, self._costs)

    def test(self, setting: Setting, found: Budgeted) -> tuple[Floats, Bools]:
        """Each test row's squared error in the logits, and whether its class is matched."""
        logits, rows = _centred(found.fit(self.encoded[setting.encoding])), self.task.split.test
        return np.square(logits - self.logits)[rows].mean(axis=1), self.task.agrees(logits, rows)


def ufo(probes: ProbeSet, task: Task, areas: Mapping[str, float], settings: ConceptsSettings, seed: int) -> Analysis:
    """The measures of a coarser task than the model's own carry its number of classes, as in `ufo_16_way_...`."""
    explainer, rng = _Explainer(probes, task, settings.detector_weight), np.random.default_rng(seed)
    count, train = len(probes.concept_names), task.split.train
    # With every concept in the budget there would be no selection to compare.
    budget = min(settings.budget or min(HUMAN_LIMIT // (1 + (task.ways == 2)), count // 2), count)
    sizes = sorted({budget, *(size for size in doublings(min(count, 2 * budget)) if size >= budget // 8)})
    curve: list[Row] = []
    measures, errors, whole, order = {"budget": exact(budget)}, {}, {}, rng.permutation(count)
    for setting, size in itertools.product(SETTINGS, sizes if task is probes.task else [budget]):
        found = explainer.fit(setting, size, train)
        error, hits = explainer.test(setting, found)
        control = explainer.test(setting, refit(explainer.sample(setting, train), setting.faithfulness, order[:size]))
        own = {"mse": mean(error, 0), "fidelity": share(hits), "random_mse": mean(control[0], 0)}
        own["random_fidelity"] = share(control[1])
        curve.append(
            setting._asdict() | {"budget": size} | {k: v for n, e in own.items() for k, v in e.columns(n).items()}
        )
        if size == budget:
            whole[setting], errors[setting] = found, error
            measures |= {f"{setting}_{name}": value for name, value in own.items()}
    for first, second in itertools.combinations(SETTINGS, 2):
        if first.encoding == second.encoding:
            measures[f"{first.encoding}_mse_least_minus_somewhat"] = mean(errors[second] - errors[first])
        elif first.faithfulness == second.faithfulness:
            measures[f"{first}_mse_minus_{second.encoding}"] = mean(errors[first] - errors[second])
    measures["logit_variance"] = mean(
        np.square(explainer.logits - explainer.logits[train].mean(0))[task.split.test].mean(1)
    )

    resamples = [rng.choice(train, len(train)) for _ in range(settings.ufo_runs)]
    runs = [{setting: explainer.fit(setting, budget, rows) for setting in SETTINGS} for rows in resamples]
    found_all = (
        Analysis({"ufo": curve}, measures) | _chosen(probes, whole, runs, areas) | _overlap(explainer, whole, runs)
    )
    prefix = "ufo_" if task is probes.task else f"ufo_{task.ways}_way_"
    return Analysis(
        {name: [{"ways": task.ways, **row} for row in rows] for name, rows in found_all.tables.items()},
        {prefix + name: value for name, value in found_all.measures.items()},
    )


Fits = Mapping[Setting, Budgeted]


def _chosen(probes: ProbeSet, whole: Fits, runs: list[dict[Setting, Budgeted]], areas: Mapping[str, float]) -> Analysis:
    """What kind of concept each setting prefers, with intervals over the runs."""
    scores, truth = probes.detectors.logits[probes.split.test], probes.concepts[probes.split.test]
    traits = {
        "frequency": probes.concepts.mean(axis=0),
        "ap": normalised_ap(scores, truth, len(truth) / 2),
        "auc": defined_auc(scores, truth),
    } | ({"area": np.array([areas.get(name, 0.0) for name in probes.concept_names])} if areas else {})
    measures: dict[str, Estimate] = {f"all_concepts_{name}": mean(own, 0, 1) for name, own in traits.items()}
    for setting, (name, values) in itertools.product(SETTINGS, traits.items()):
        measures[f"{setting}_chosen_{name}"] = mean(
            np.array([values[run[setting].concepts].mean() for run in runs]), 0, 1
        )
    rows = [
        setting._asdict()
        | {"concept": probes.concept_names[column], "runs": sum(column in run[setting].concepts for run in runs)}
        | {name: float(values[column]) for name, values in traits.items()}
        for setting in SETTINGS
        for column in whole[setting].concepts
    ]
    return Analysis({"ufo_concepts": rows}, measures)


def _overlap(explainer: _Explainer, whole: Fits, runs: list[dict[Setting, Budgeted]]) -> Analysis:
    """How many of a class's top concepts two explanations share. The control is one setting on two resamples."""
    top = min(_TOP, len(whole[SETTINGS[0]].concepts))

    def tops(setting: Setting, found: Budgeted) -> list[set[int]]:
        spread = explainer.encoded[setting.encoding][explainer.task.split.train].std(axis=0)
        sizes = np.abs(found.fit.weight * spread)[:, found.concepts]
        return [set(found.concepts[np.argsort(-own, kind="stable")[:top]].tolist()) for own in sizes]

    def shared(one: list[set[int]], other: list[set[int]]) -> list[int]:
        return [len(first & second) for first, second in zip(one, other, strict=True)]

    main, *others = ({setting: tops(setting, fits[setting]) for setting in SETTINGS} for fits in (whole, *runs))
    counts = {(a, b): shared(main[a], main[b]) for a, b in itertools.combinations(SETTINGS, 2)}
    again = np.array(  # Pairs of runs × settings × settings × classes.
        [
            [[shared(one[a], other[b]) for b in SETTINGS] for a in SETTINGS]
            for one, other in itertools.combinations(others, 2)
        ]
    )
    same = np.eye(len(SETTINGS), dtype=bool)
    within, between = (again[:, which].mean(axis=(0, 1)) / top for which in (same, ~same))
    compared = [(a, b, own) for (a, b), own in counts.items()] + [
        (a, a, again[:, i, i]) for i, a in enumerate(SETTINGS)
    ]
    rows = [
        {"first": str(a), "second": str(b), "shared": shared_count, "classes": int(classes)}
        for a, b, own in compared
        for shared_count, classes in enumerate(np.bincount(np.ravel(own), minlength=top + 1))
    ]
    measures = {
        "overlap": mean(np.mean(list(counts.values()), axis=0) / top, 0, 1),
        "overlap_between_resampled": mean(between, 0, 1),
        "overlap_within_resampled": mean(within, 0, 1),
        "overlap_lost_to_setting": mean(within - between, -1, 1),
    }
    return Analysis({"ufo_overlap": rows}, measures)


def _centred(logits: Floats) -> Floats:
    """What a row's logits share changes no probability, and cross-entropy cannot learn it."""
    return logits - logits.mean(axis=1, keepdims=True)
