"""Experiments on the bottleneck's label head, on held-out rows."""

import numpy as np

from visaudit.arrays import Bools, Floats
from visaudit.stats.inference import mean_interval, mean_p_value
from visaudit.studies.leakage.method.concepts import concept_groups
from visaudit.studies.leakage.method.problem import LabelHead, LeakageProblem
from visaudit.studies.leakage.method.results import Drop, HeadTests
from visaudit.studies.leakage.method.scramble import LeakFreeSampler, scrambled
from visaudit.studies.leakage.method.static import accuracy_of

_SCRAMBLES, _ORDERS = 20, 5


def examine_head(problem: LeakageProblem, head: LabelHead, seed: int) -> HeadTests:
    """Measure what the head loses when its scores are binarised or scrambled, and gains when they are corrected.

    The corrections are the test-time interventions of Koh et al. (2020). Scrambling within a side of the threshold
    also hurts a head that only weighs its concepts by their confidence. Leak-free copies leave that intact, so it is
    their loss that shows a leak in use.
    """
    rng, held = np.random.default_rng(seed), ~problem.train
    scores, truth = problem.concept_scores[held], problem.concept_labels[held]
    labels, offset = problem.labels[held], head.offset[held]
    inputs, above = head.inputs(scores), scores > 0.5

    def correct(given: Floats, added: Floats = offset) -> Bools:
        return (given @ head.weight.T + added).argmax(axis=1) == labels

    def drop(trials: list[Bools]) -> Drop:
        lost = correct(inputs) - np.mean(trials, axis=0)
        return Drop(float(lost.mean()), mean_interval(lost), mean_p_value(lost))

    training, copies = problem.concept_scores[problem.train], LeakFreeSampler(scores, truth)
    drops = {
        "binarised": drop([correct(head.inputs_for_truth(above, training))]),
        "within_side": drop([correct(scrambled(inputs, above, rng)) for _ in range(_SCRAMBLES)]),
        "leak_free": drop([correct(head.inputs(copies.draw(rng))) for _ in range(_SCRAMBLES)]),
    }
    if head.has_side_channel:
        drops["side_channel"] = drop([correct(inputs, rng.permutation(offset)) for _ in range(_SCRAMBLES)])

    groups, correction = concept_groups(problem.concept_names), head.inputs_for_truth(truth, training) - inputs
    curves = []
    for _ in range(_ORDERS):
        logits = inputs @ head.weight.T + offset
        curve = [(logits.argmax(axis=1) == labels).mean()]
        for group in rng.permutation(groups.max() + 1):
            logits += correction[:, groups == group] @ head.weight[:, groups == group].T
            curve.append((logits.argmax(axis=1) == labels).mean())
        curves.append(curve)
    return HeadTests(accuracy_of(correct(inputs)), drops, np.mean(curves, axis=0).tolist())
