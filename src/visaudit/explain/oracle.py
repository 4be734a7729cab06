"""What a search may ask about one image, when erasing a concept always moves the logits by the same amount."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numba import njit

from visaudit.arrays import Bools, Floats, Ints


class Question(NamedTuple):
    """Does a set of concepts hold? Its logits are `start` plus its rows of `steps`.

    It holds if they give `prediction` (when `keep`) or anything else (when not). Ties go to the lower class.
    """

    start: Floats
    steps: Floats
    prediction: int
    keep: bool


@dataclass(frozen=True)
class AdditiveOracle:
    logits: Floats  # With nothing erased.
    drops: Floats  # Concepts × classes: what erasing each concept takes from the logits.
    signs: Ints

    def abductive(self) -> Question:
        """Is the prediction kept when every concept outside the set is erased?"""
        return Question(self.logits - self.drops.sum(axis=0), self.drops, int(self.logits.argmax()), True)

    def contrastive(self) -> Question:
        """Does erasing the set change the prediction?"""
        return Question(self.logits, -self.drops, int(self.logits.argmax()), False)

    def has_explanations(self) -> bool:
        """False if the prediction survives erasing everything: then it does not rest on these concepts."""
        question = self.abductive()
        return int(question.start.argmax()) != question.prediction


@njit(cache=True, inline="always")
def answer(question: Question, logits: Floats, concept: int, sign: float) -> bool:
    """Whether the set with these logits holds once `concept` is added (+1), removed (−1) or left alone (0)."""
    prediction = question.prediction
    own = logits[prediction] + sign * question.steps[concept, prediction]
    for rival in range(len(logits)):
        value = logits[rival] + sign * question.steps[concept, rival]
        if value > own or (value == own and rival < prediction):
            return not question.keep
    return question.keep


@njit(cache=True, inline="always")
def move(question: Question, logits: Floats, concept: int, sign: float) -> None:
    for label in range(len(logits)):
        logits[label] += sign * question.steps[concept, label]


@njit(cache=True)
def logits_of(question: Question, members: Ints) -> Floats:
    logits = question.start.copy()
    for concept in members:
        move(question, logits, concept, 1.0)
    return logits


def holds(question: Question, members: Bools) -> bool:
    return answer(question, logits_of(question, np.flatnonzero(members)), 0, 0.0)
