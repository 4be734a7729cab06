"""Do the soft concept scores say more about the label than the true concepts do?"""

from dataclasses import dataclass, replace

import numpy as np

from visaudit.arrays import Bools, Floats
from visaudit.leakage.problem import LeakageProblem
from visaudit.stats.inference import improvement_p_value

LEVEL = 0.01
_DECIDED_FROM = 0.99
_MOST_PATTERNS, _FEWEST_ROWS_PER_PATTERN = 256, 3


@dataclass(frozen=True)
class SoftScoreTest:
    leak: bool | None  # None where the true concepts already decide the label, so no leak could show.
    accuracy_true: float
    accuracy_with_scores: float
    p_value: float


def soft_score_test(problem: LeakageProblem) -> SoftScoreTest:
    """Both classifiers are linear, so each gets the columns that a straight line could not derive."""
    truth = np.hstack([problem.concept_labels, _common_patterns(problem)])
    doubt = np.abs(problem.concept_scores - problem.concept_labels)
    before = problem.right_on_held_out(truth)
    after = problem.right_on_held_out(np.hstack([truth, problem.concept_scores, doubt]))
    p_value = improvement_p_value(before, after)
    leak = None if before.mean() >= _DECIDED_FROM else p_value <= LEVEL
    return SoftScoreTest(leak, float(before.mean()), float(after.mean()), p_value)


def _common_patterns(problem: LeakageProblem) -> Bools:
    """A column per frequent combination of true concepts, so that scores get no credit for merely combining them."""
    _, pattern = np.unique(problem.concept_labels, axis=0, return_inverse=True)
    counts = np.bincount(pattern[problem.train])
    commonest = np.argsort(-counts, kind="stable")[:_MOST_PATTERNS]
    return pattern[:, None] == commonest[counts[commonest] >= _FEWEST_ROWS_PER_PATTERN]


def known_cases(problem: LeakageProblem, seed: int) -> dict[str, LeakageProblem]:
    """The same rows with made-up scores whose verdict is known, to show that the test can tell them apart.

    Both kinds round to the true concepts. They differ only in how far each score lies from 0 or 1.
    """
    rng = np.random.default_rng(seed)

    def with_doubt(doubt: Floats) -> LeakageProblem:
        return replace(problem, concept_scores=np.abs(problem.concept_labels - 0.45 * doubt))

    noise = rng.random(problem.concept_labels.shape)
    class_code = rng.random((problem.classes, noise.shape[1]))[problem.labels]
    return {"noisy copies": with_doubt(noise), "planted leak": with_doubt((noise + class_code) / 2)}
