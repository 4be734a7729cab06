"""Experiments on the bottleneck's own label head, on held-out rows."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from visaudit.arrays import Bools, Floats
from visaudit.stats.inference import mean_interval, mean_p_value
from visaudit.studies.leakage.method.concepts import concept_groups
from visaudit.studies.leakage.method.head import LabelHead
from visaudit.studies.leakage.method.problem import Estimate, LeakageProblem
from visaudit.studies.leakage.method.scramble import LeakFree, scrambled
from visaudit.studies.leakage.method.static import share

_SCRAMBLES, _ORDERS = 20, 5


class Drop(NamedTuple):
    """Accuracy lost, paired by row."""

    value: float
    interval: tuple[float, float]
    p_value: float


@dataclass(frozen=True)
class HeadTests:
    accuracy: Estimate
    drops: dict[str, Drop]
    interventions: list[float]  # Accuracy with none, one, ... all of the concept groups set to the truth.


def examine_head(problem: LeakageProblem, head: LabelHead, seed: int) -> HeadTests:
    """What the head loses when its scores are binarised or scrambled, and gains when they are corrected.

    Scrambling within a side of the threshold also hurts a head that only weighs its concepts by their confidence.
    Leak-free copies leave that intact, so it is their loss that shows a leak in use.
    """
    rng, held = np.random.default_rng(seed), ~problem.train
    scores, truth = problem.concept_scores[held], problem.concept_labels[held]
    labels, offset = problem.labels[held], head.offset[held]
    inputs, above = head.inputs(scores), scores > 0.5

    def right(given: Floats, added: Floats = offset) -> Bools:
        return (given @ head.weight.T + added).argmax(axis=1) == labels

    def drop(trials: list[Bools]) -> Drop:
        lost = right(inputs) - np.mean(trials, axis=0)
        return Drop(float(lost.mean()), mean_interval(lost), mean_p_value(lost))

    training, copies = problem.concept_scores[problem.train], LeakFree(scores, truth)
    drops = {
        "binarised": drop([right(head.inputs_for_truth(above, training))]),
        "within_side": drop([right(scrambled(inputs, above, rng)) for _ in range(_SCRAMBLES)]),
        "leak_free": drop([right(head.inputs(copies.draw(rng))) for _ in range(_SCRAMBLES)]),
    }
    if head.has_side_channel:
        drops["side_channel"] = drop([right(inputs, rng.permutation(offset)) for _ in range(_SCRAMBLES)])

    groups, correction = concept_groups(problem.concept_names), head.inputs_for_truth(truth, training) - inputs
    curves = []
    for _ in range(_ORDERS):
        logits = inputs @ head.weight.T + offset
        curve = [(logits.argmax(axis=1) == labels).mean()]
        for group in rng.permutation(groups.max() + 1):
            logits += correction[:, groups == group] @ head.weight[:, groups == group].T
            curve.append((logits.argmax(axis=1) == labels).mean())
        curves.append(curve)
    return HeadTests(share(right(inputs)), drops, np.mean(curves, axis=0).tolist())
