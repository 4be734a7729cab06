"""Synthetic bottlenecks whose leak is known, on which the verdict's error rates are measured."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.optimize import brentq
from scipy.special import expit, log_expit, softmax

from visaudit.arrays import Floats
from visaudit.studies.leakage.method.problem import LeakageProblem
from visaudit.studies.leakage.method.results import SoftScoreTest
from visaudit.studies.leakage.method.soft_scores import soft_score_test
from visaudit.studies.leakage.settings import ValidationSettings

_CALIBRATION_ROWS = 4000
_CLASSES, _CONCEPTS, _TRUE_ACCURACY = (4, 20), (8, 40), (0.4, 0.8)


class PlantedCase(NamedTuple):
    """A synthetic bottleneck, with the best possible predictions without and with its scores."""

    problem: LeakageProblem
    best_from_concepts: Floats  # The logits of the ideal classifier, which knows how the rows were drawn.
    best_with_scores: Floats


def planted_case(gain: float, train_rows: int, test_rows: int, rng: np.random.Generator) -> PlantedCase:
    """Draw a bottleneck of random size, whose scores add `gain` to the best accuracy that its true concepts allow.

    Scores are noisy copies of the concepts. In a random number of them, the noise is shifted by a code for the class.
    """
    classes, concepts = (int(rng.integers(low, high + 1)) for low, high in (_CLASSES, _CONCEPTS))
    rows = train_rows + test_rows
    # The last rows serve only to calibrate the strengths of the concepts and of the leak.
    labels = np.concatenate([rng.permutation(count) % classes for count in (train_rows, test_rows, _CALIBRATION_ROWS)])
    calibration, chance = slice(rows, None), rng.random((len(labels), concepts))
    noise = rng.standard_normal(chance.shape)
    base_rate, profile = rng.uniform(-2, 0, concepts), rng.standard_normal((classes, concepts))
    code = rng.standard_normal((classes, concepts)) * (rng.permutation(concepts) <= rng.integers(concepts))

    def from_concepts(contrast: float, part: slice) -> tuple[Floats, Floats]:
        odds = base_rate + contrast * profile
        present = (chance[part] < expit(odds)[labels[part]]).astype(np.float64)
        return present, present @ odds.T + log_expit(-odds).sum(axis=1)

    def from_noise(strength: float, part: slice) -> tuple[Floats, Floats]:
        shifted = noise[part] + strength * code[labels[part]]
        return shifted, strength * shifted @ code.T - strength**2 * np.square(code).sum(axis=1) / 2

    contrast = _strength_for(lambda value: from_concepts(value, calibration)[1], rng.uniform(*_TRUE_ACCURACY))
    alone = from_concepts(contrast, calibration)[1]
    strength = (
        _strength_for(lambda value: alone + from_noise(value, calibration)[1], _best_accuracy(alone) + gain)
        if gain
        else 0.0
    )

    present, concept_logits = from_concepts(contrast, slice(rows))
    shifted, noise_logits = from_noise(strength, slice(rows))
    # Errors that concepts share, as those of one backbone do. The mixing can be undone, so it hides nothing.
    shared = rng.uniform(0, 0.5) * rng.standard_normal((concepts, 2))
    errors = shifted @ (np.eye(concepts) + shared @ shared.T / np.sqrt(concepts))
    scores = expit(rng.uniform(1, 4, concepts) * (2 * present - 1) + rng.uniform(0.5, 1.5) * errors)
    problem = LeakageProblem.checked(scores, scores, present, labels[:rows], np.arange(rows) < train_rows)
    return PlantedCase(problem, concept_logits, concept_logits + noise_logits)


def planted_verdicts(settings: ValidationSettings, seed: int) -> Iterator[tuple[int, SoftScoreTest]]:
    """Yield each planted case's gain in points of accuracy, and the verdict on it."""
    for points in settings.gains:
        for case in range(settings.cases):
            rng = np.random.default_rng([seed, points, case])
            planted = planted_case(points / 100, settings.train_rows, settings.test_rows, rng)
            yield points, soft_score_test(planted.problem, seed)


def known_cases(problem: LeakageProblem, seed: int) -> dict[str, LeakageProblem]:
    """Return a real problem with two kinds of made-up scores, of which one leaks. Both round to the true concepts."""
    rng = np.random.default_rng(seed)

    def with_doubt(doubt: Floats) -> LeakageProblem:
        return replace(problem, concept_scores=np.abs(problem.concept_labels - 0.45 * doubt))

    noise = rng.random(problem.concept_labels.shape)
    class_code = rng.random((problem.classes, noise.shape[1]))[problem.labels]
    return {"noisy copies": with_doubt(noise), "planted leak": with_doubt((noise + class_code) / 2)}


def _best_accuracy(logits: Floats) -> float:
    return float(softmax(logits, axis=1).max(axis=1).mean())


def _strength_for(logits_at: Callable[[float], Floats], accuracy: float, most: float = 8.0) -> float:
    """Return the strength at which the ideal classifier has this accuracy, or `most` if it never does."""

    def excess(strength: float) -> float:
        return _best_accuracy(logits_at(strength)) - accuracy

    return most if excess(most) < 0 else float(brentq(excess, 0, most, xtol=1e-3))
