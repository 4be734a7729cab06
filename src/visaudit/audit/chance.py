"""Tests whether a model's predictions agree with the labels more often than chance would have them."""

from typing import TypedDict

import numpy as np
from scipy import stats

from visaudit.arrays import Bools, Ints

_LEVEL, _CLEAR_KAPPA, _FEWEST_OTHERS = 0.01, 0.5, 5


class AccuracyRecord(TypedDict):
    """The model's accuracy on the photos whose label names a class, beside what chance would give.

    `p_value` is that of the one-sided test that the accuracy is the higher.
    """

    photos: int
    classes: int
    value: float
    chance: float
    p_value: float
    at_chance: bool


def accuracy_against_chance(truth: Ints, predicted: Ints, outputs: int) -> AccuracyRecord | None:
    """Compare the accuracy with that of the same predictions dealt out at random, as Cohen's kappa does.

    So always giving the commonest label is chance, however accurate that is. Photos of nearly a single class leave
    nothing to deal out, and are compared with a uniform guess among the model's `outputs`.
    """
    if not (count := len(truth)):
        return None
    hits, labels = int((truth == predicted).sum()), np.bincount(truth, minlength=outputs)
    if count - labels.max() < _FEWEST_OTHERS:
        chance = 1 / outputs
        p_value = float(stats.binom.sf(hits - 1, count, chance))
    else:
        label_shares, answer_shares = labels / count, np.bincount(predicted, minlength=outputs) / count
        both = label_shares * answer_shares
        chance = float(both.sum())
        # This is the exact variance of the accuracy over all the ways to deal the predictions out.
        variance = float(chance + chance**2 - both @ (label_shares + answer_shares)) / (count - 1)
        p_value = float(stats.norm.sf(((hits - 0.5) / count - chance) / max(variance, 1e-18) ** 0.5))
    return _record(count, int(np.count_nonzero(labels)), hits / count, chance, p_value)


def recall_against_chance(present: Bools, given: Bools) -> AccuracyRecord:
    """Compare the share of the labels that the model finds with that of each class's answers dealt out at random.

    Both arrays are photos × classes. A class that nearly every photo has leaves nothing to deal out.
    """
    count, labels, hits = len(present), present.sum(axis=0), int((present & given).sum())
    rates = given.mean(axis=0) * (count - labels >= _FEWEST_OTHERS)
    expected = float(labels @ rates)
    variance = float((labels * (count - labels) / max(count - 1, 1)) @ (rates * (1 - rates)))  # Hypergeometric.
    p_value = float(stats.norm.sf((hits - 0.5 - expected) / max(variance, 1e-18) ** 0.5))
    total = int(labels.sum())
    return _record(int(present.any(axis=1).sum()), len(labels), hits / total, expected / total, p_value)


def _record(photos: int, classes: int, accuracy: float, chance: float, p_value: float) -> AccuracyRecord:
    # A handful of photos cannot make even a perfect score significant, and that is no fault of the model's.
    at_chance = p_value > _LEVEL and (accuracy - chance < _CLEAR_KAPPA * (1 - chance) or chance == 1)
    return AccuracyRecord(
        photos=photos, classes=classes, value=accuracy, chance=chance, p_value=p_value, at_chance=at_chance
    )
