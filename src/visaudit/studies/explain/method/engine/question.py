"""The question that a search asks about one image: does this set of concepts hold?

A rival is a class other than the predicted one, and its margin is the predicted class's logit minus the rival's.
Compiled functions take `coupling` as a separate argument, because Numba then compiles only the branch that applies.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from visaudit.arrays import Floats, Ints
from visaudit.studies.explain.method.engine.compiled import compiled


class Coupling(NamedTuple):
    """How the concepts interact under an eraser that is not additive.

    A set S adds steps[:, S] · gram[S, S]⁻¹ · weights[S] to the margins, in place of a plain sum. The `dual` fields give
    the same margins from the concepts outside S, which is cheaper when S is large.
    """

    gram: Floats
    weights: Floats
    dual_gram: Floats
    dual_weights: Floats
    dual_start: Floats
    dual_steps: Floats


class Question(NamedTuple):
    """A test of any set of concepts, for one image and one kind of explanation.

    A set's margins are `start` plus its columns of `steps`. The prediction stands if no margin is below its floor. The
    set holds if the prediction stands and `keep` is true, or if it falls and `keep` is false.
    """

    start: Floats
    steps: Floats  # Rivals × concepts.
    floors: Floats  # A rival wins below this margin: just above zero for lower classes, which take ties.
    keep: bool
    coupling: Coupling | None


@dataclass(frozen=True)
class Oracle:
    """The two questions about one image, and the sign of each concept in that image."""

    abductive: Question  # Does the prediction stand when every concept outside the set is erased?
    contrastive: Question  # Does erasing the set change it?
    signs: Ints

    def changed_by_eraser(self) -> bool:
        """Return whether the prediction is lost before anything is erased."""
        return not stands(self.contrastive.start, self.contrastive.floors)

    def survives_all_erasure(self) -> bool:
        """Return whether the prediction stands when every concept is erased."""
        return stands(self.abductive.start, self.abductive.floors)


def to_margins(logits: Floats, prediction: int) -> Floats:
    """Return the predicted class's logit minus each rival's. Classes are the first axis."""
    return np.ascontiguousarray(logits[prediction] - np.delete(logits, prediction, axis=0))


def tie_floors(classes: int, prediction: int) -> Floats:
    """Return the margin below which each rival wins, given that a tie goes to the lower class."""
    return np.where(np.arange(classes - 1) < prediction, np.finfo(np.float64).tiny, 0.0)


def additive_oracle(logits: Floats, drops: Floats, prediction: int, signs: Ints) -> Oracle:
    """Return the oracle of an eraser under which each concept moves the logits by a fixed amount.

    `drops` is classes × concepts. It holds what erasing each concept takes from `logits`, whatever else is erased.
    """
    start, steps, floors = (
        to_margins(logits, prediction),
        to_margins(drops, prediction),
        tie_floors(len(logits), prediction),
    )
    return Oracle(
        Question(start - steps.sum(axis=1), steps, floors, True, None),
        Question(start, -steps, floors, False, None),
        signs,
    )


@compiled
def stands(margins: Floats, floors: Floats) -> bool:
    """Return whether the prediction beats every rival."""
    for rival in range(len(margins)):
        if margins[rival] < floors[rival]:
            return False
    return True


@compiled
def holds(question: Question, coupling: Coupling | None, members: Ints) -> bool:
    """Return whether a set of concepts passes the question's test."""
    if coupling is None:
        for rival in range(len(question.start)):
            margin = question.start[rival]
            for concept in members:
                margin += question.steps[rival, concept]
            if margin < question.floors[rival]:
                return not question.keep
        return question.keep
    margins, rows = question.start.copy(), np.arange(len(members))
    block = gather(coupling.gram, coupling.weights, question.steps, members)
    for row in range(len(members)):
        eliminate(block, row, rows[:row])
        move(margins, block, row, margins)
    return stands(margins, question.floors) == question.keep


@compiled
def gather(gram: Floats, weights: Floats, steps: Floats, members: Ints) -> Floats:
    """Return a row per member, which has the Gram matrix from the diagonal on, then its weight, then its steps."""
    size = len(members)
    block = np.empty((size, size + 1 + len(steps)))
    for row in range(size):
        source, target, later = gram[members[row]], block[row, row:size], members[row:]
        for column in range(len(later)):
            target[column] = source[np.uint32(later[column])]
        block[row, size] = weights[members[row]]
        for rival in range(len(steps)):
            block[row, size + 1 + rival] = steps[rival, members[row]]
    return block


@compiled
def eliminate(block: Floats, row: int, pivots: Ints) -> None:
    """Turn a row into its Schur complement, given earlier rows that have had the same done to them."""
    target, whole = block[row, row:], len(pivots) // 4 * 4
    # Four pivots at a time, because the loop is bound by loading and storing the target.
    for first in range(0, whole, 4):
        a, b, c, d = pivots[first], pivots[first + 1], pivots[first + 2], pivots[first + 3]
        row_a, row_b, row_c, row_d = block[a, row:], block[b, row:], block[c, row:], block[d, row:]
        by_a, by_b, by_c, by_d = (
            row_a[0] / block[a, a],
            row_b[0] / block[b, b],
            row_c[0] / block[c, c],
            row_d[0] / block[d, d],
        )
        for index in range(len(target)):
            target[index] -= by_a * row_a[index] + by_b * row_b[index] + by_c * row_c[index] + by_d * row_d[index]
    for pivot in pivots[whole:]:
        subtract(target, block[pivot, row:], block[pivot, row] / block[pivot, pivot])


@compiled
def move(margins: Floats, block: Floats, row: int, result: Floats) -> None:
    """Write into `result` the margins once an eliminated row's concept has changed sides."""
    size = len(block)
    weight = block[row, size] / block[row, row]
    for rival in range(len(margins)):
        result[rival] = margins[rival] + weight * block[row, size + 1 + rival]


@compiled
def subtract(target: Floats, source: Floats, factor: float) -> None:
    """Subtract `factor` times `source` from `target`, in place."""
    for index in range(len(target)):
        target[index] -= factor * source[index]
