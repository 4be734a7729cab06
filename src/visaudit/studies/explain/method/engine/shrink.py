"""Functions that shrink a set that holds, and prove that no subset of the result does."""

import numpy as np

from visaudit.arrays import Floats, Ints
from visaudit.studies.explain.method.engine.compiled import compiled
from visaudit.studies.explain.method.engine.naive import holding_sets
from visaudit.studies.explain.method.engine.question import (
    Coupling,
    Question,
    eliminate,
    gather,
    move,
    stands,
    subtract,
)
from visaudit.studies.explain.method.engine.sets import MINIMAL, REDUCIBLE, UNPROVEN

EXHAUSTIVE_UP_TO = 12


@compiled
def one_pass(question: Question, coupling: Coupling | None, members: Ints) -> Ints:
    """Shrink a set as the paper does: in order, drop each member whose removal leaves the set holding."""
    kept, count = np.empty_like(members), 0
    size, rivals = len(members), len(question.start)
    if coupling is None:
        margins = question.start.copy()
        for rival in range(rivals):
            for concept in members:
                margins[rival] += question.steps[rival, concept]
    else:
        block, margins = _removal_block(question, coupling, members)
        pivots, pivoted = np.arange(len(block)), len(block) - size
    trial = np.empty(rivals)
    for position in range(size):
        if coupling is None:
            for rival in range(rivals):
                trial[rival] = margins[rival] - question.steps[rival, members[position]]
        else:
            row = len(block) - size + position
            eliminate(block, row, pivots[:pivoted])
            move(margins, block, row, trial)
        if (count or position < size - 1) and stands(trial, question.floors) == question.keep:
            margins, trial = trial, margins
            if coupling is not None:
                pivots[pivoted] = row
                pivoted += 1
        else:
            kept[count] = members[position]
            count += 1
    return kept[:count]


@compiled
def _removal_block(question: Question, coupling: Coupling, members: Ints) -> tuple[Floats, Floats]:
    """Return the set's margins, and a block in whose last rows a pivot removes a member."""
    size, concepts = len(members), len(coupling.weights)
    if 3 * size > concepts:
        order = np.concatenate((complement(members, concepts), members))
        block, margins = (
            gather(coupling.dual_gram, coupling.dual_weights, coupling.dual_steps, order),
            coupling.dual_start.copy(),
        )
        outside = np.arange(concepts - size)
        for row in range(len(outside)):
            eliminate(block, row, outside[:row])
            move(margins, block, row, margins)
        return block, margins
    # Sweeping every member leaves minus the inverse of their Gram matrix, where a pivot undoes an addition.
    block, margins = gather(coupling.gram, coupling.weights, question.steps, members), question.start.copy()
    for row in range(size):
        for column in range(row):
            block[row, column] = block[column, row]
    for position in range(size):
        pivot = block[position, position]
        subtract(margins, block[position, size + 1 :], -block[position, size] / pivot)
        for row in range(size):
            if row != position:
                factor = block[row, position] / pivot
                subtract(block[row], block[position], factor)
                block[row, position] = factor
        for column in range(block.shape[1]):
            block[position, column] /= pivot
        block[position, position] = -1 / pivot
    return block, margins


@compiled
def complement(members: Ints, concepts: int) -> Ints:
    """Return the concepts that are not among the sorted `members`."""
    others, count, passed = np.empty(concepts - len(members), np.int32), 0, 0
    for concept in range(concepts):
        if passed < len(members) and members[passed] == concept:
            passed += 1
        else:
            others[count] = concept
            count += 1
    return others


@compiled
def prove(question: Question, members: Ints, shrink_further: bool) -> tuple[Ints, int]:
    """Return a set from `one_pass`, shrunk further if that is asked, and whether it is minimal.

    One pass need not give a minimal set, because erasure is not monotone.
    """
    if len(members) == 1:
        return members, MINIMAL
    best, status = members, MINIMAL
    if question.coupling is None and (not question.keep or len(question.start) == 1):
        best = smallest_against_one_rival(question, members)
    else:
        while len(best) > EXHAUSTIVE_UP_TO:
            shorter = one_pass(question, question.coupling, best)
            if len(shorter) == len(best):
                status = UNPROVEN
                break
            best = shorter
        if status == MINIMAL and (shrink_further or len(best) == len(members)):
            best = _smallest_by_exhaustion(question, best)
    if shrink_further or len(best) == len(members):
        return best, status
    return members, REDUCIBLE


@compiled
def smallest_against_one_rival(question: Question, members: Ints) -> Ints:
    """Return a smallest subset that holds, when steps add up and one rival decides, by taking the largest first."""
    best = members
    direction = 1.0 if question.keep else -1.0
    gains = np.empty(len(members))
    for rival in range(len(question.start)):
        for position in range(len(members)):
            gains[position] = direction * question.steps[rival, members[position]]
        margin = question.start[rival]
        for _ in range(len(best) - 1):
            largest = gains.argmax()
            if gains[largest] <= 0:
                break
            margin += direction * gains[largest]
            gains[largest] = -np.inf
            if (margin >= question.floors[rival]) == question.keep:
                best = members[gains == -np.inf]
                break
    return best


@compiled
def _smallest_by_exhaustion(question: Question, members: Ints) -> Ints:
    no_pairs = np.zeros((len(members), len(members)), np.bool_)
    for size in range(1, len(members)):
        places = holding_sets(question, question.coupling, members, size, no_pairs, 1)
        if len(places):
            return members[places]
    return members
