"""Shrinking a set that holds, and proving that no subset of the result does."""

import numpy as np
from numba import njit

from visaudit.arrays import Ints
from visaudit.explain.oracle import Question, answer, logits_of, move
from visaudit.explain.settings import Shrink

EXHAUSTIVE_UP_TO = 12


def shrink(question: Question, members: Ints, mode: Shrink) -> tuple[Ints, bool]:
    """A subset that still holds, and whether it is proven subset-minimal.

    One pass, the paper's method, does not give minimality, because erasure is not monotone.
    """
    members = _one_pass(question, members)
    if mode == "minimal":
        while len(shorter := _one_pass(question, members)) < len(members):
            members = shorter
    if not question.keep:
        smallest = _smallest_contrastive(question, members)
    elif len(members) <= EXHAUSTIVE_UP_TO:
        smallest = _smallest_by_exhaustion(question, members)
    else:
        return members, False
    return (smallest, True) if mode == "minimal" else (members, len(smallest) == len(members))


@njit(cache=True)
def _one_pass(question: Question, members: Ints) -> Ints:
    logits = logits_of(question, members)
    kept = np.ones(len(members), np.bool_)
    left = len(members)
    for position, concept in enumerate(members):
        if left > 1 and answer(question, logits, concept, -1.0):
            move(question, logits, concept, -1.0)
            kept[position] = False
            left -= 1
    return members[kept]


@njit(cache=True)
def _smallest_contrastive(question: Question, members: Ints) -> Ints:
    """One rival winning is enough, and each rival wins soonest on the members that help it most."""
    best = members
    for rival in range(len(question.start)):
        if rival == question.prediction:
            continue
        help_given = question.steps[members, rival] - question.steps[members, question.prediction]
        order = members[np.argsort(-help_given, kind="mergesort")]
        logits = question.start.copy()
        for size in range(1, len(best)):
            move(question, logits, order[size - 1], 1.0)
            if answer(question, logits, 0, 0.0):
                best = np.sort(order[:size])
                break
    return best


@njit(cache=True)
def _smallest_by_exhaustion(question: Question, members: Ints) -> Ints:
    """Visits the subsets in Gray-code order, in which each differs from the last by one member."""
    logits = question.start.copy()
    inside = np.zeros(len(members), np.bool_)
    size, best = 0, members
    for step in range(1, 1 << len(members)):
        position = 0
        while not step >> position & 1:
            position += 1
        inside[position] = not inside[position]
        sign = 1 if inside[position] else -1
        size += sign
        move(question, logits, members[position], float(sign))
        if size < len(best) and answer(question, logits, 0, 0.0):
            best = members[inside]
    return best
