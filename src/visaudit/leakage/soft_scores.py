"""Do the soft concept scores say more about the label than the true concepts do?"""

from dataclasses import dataclass, replace

import numpy as np

from visaudit.arrays import Floats
from visaudit.leakage.problem import LeakageProblem
from visaudit.stats.inference import improvement_p_value

LEVEL = 0.01
_DECIDED_FROM = 0.99


@dataclass(frozen=True)
class SoftScoreTest:
    leak: bool | None  # None where the true concepts already decide the label, so no leak could show.
    accuracy_true: float
    accuracy_with_scores: float
    p_value: float


def soft_score_test(problem: LeakageProblem) -> SoftScoreTest:
    before = problem.right_on_held_out(problem.concept_labels)
    after = problem.right_on_held_out(np.hstack([problem.concept_labels, problem.concept_scores]))
    p_value = improvement_p_value(before, after)
    leak = None if before.mean() >= _DECIDED_FROM else p_value <= LEVEL
    return SoftScoreTest(leak, float(before.mean()), float(after.mean()), p_value)


def known_cases(problem: LeakageProblem, seed: int) -> dict[str, LeakageProblem]:
    """The same rows with made-up scores whose verdict is known, to show that the test can tell them apart.

    Both kinds round to the true concepts. They differ only in how far each score lies from 0 or 1.
    """
    rng = np.random.default_rng(seed)

    def with_doubt(doubt: Floats) -> LeakageProblem:
        return replace(problem, concept_scores=np.abs(problem.concept_labels - 0.45 * doubt))

    noise = rng.random(problem.concept_labels.shape)
    # The sign undoes the reflection in `with_doubt`, so that a class shifts a score the same way in any row.
    class_code = rng.random((problem.classes, noise.shape[1]))[problem.labels]
    coded = np.where(problem.concept_labels, 1 - class_code, class_code)
    return {"noisy copies": with_doubt(noise), "planted leak": with_doubt((noise + coded) / 2)}
