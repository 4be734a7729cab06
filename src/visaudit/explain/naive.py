"""NaiveEnum: every small set that holds and has no smaller subset that does."""

import math

import numpy as np
from numba import njit

from visaudit.arrays import Floats, Ints
from visaudit.errors import InputError
from visaudit.explain.explanations import Sets
from visaudit.explain.oracle import Question, answer, logits_of, move

_MAX_CANDIDATES = 50_000_000
_MAX_DEPTH = 12


def require_feasible_depth(concepts: int, depth: int) -> None:
    def feasible(size: int) -> bool:
        return size <= _MAX_DEPTH and math.comb(concepts, min(size, concepts // 2)) <= _MAX_CANDIDATES

    if not feasible(min(depth, concepts)):
        deepest = max(filter(feasible, range(_MAX_DEPTH + 1)))
        raise InputError(
            f"depth {depth} has too many sets to try for {concepts} concepts. Use depth {deepest} or less, or xpenum"
        )


def naive_enum(question: Question, depth: int) -> Sets:
    concepts = np.arange(len(question.steps))
    singles = _sets_of_size(question, concepts, 1)
    others = np.setdiff1d(concepts, singles)
    by_size = [
        singles,
        *(_sets_of_size(question, others, size) for size in range(2, min(depth, len(others)) + 1)),
    ]
    sizes = np.concatenate([np.full(len(flat) // size, size) for size, flat in enumerate(by_size, start=1)])
    return Sets(np.concatenate(by_size), sizes, np.ones(len(sizes), dtype=bool))


@njit(cache=True)
def _sets_of_size(question: Question, pool: Ints, size: int) -> Ints:
    """The answers laid end to end, in lexicographic order. None of `pool` holds alone, unless size is 1."""
    found = np.empty(64 * size, np.int64)
    filled = 0
    places = np.arange(size - 1)  # Positions in `pool` of all members but the last.
    members = np.empty(size, np.int64)
    scratch = np.empty_like(question.start)
    while True:
        members[:-1] = pool[places]
        logits = logits_of(question, members[:-1])
        for last in range(places[-1] + 1 if size > 1 else 0, len(pool)):
            members[-1] = pool[last]
            if answer(question, logits, members[-1], 1.0) and not _subset_holds(question, members, scratch):
                if filled == len(found):
                    found = np.concatenate((found, found))
                found[filled : filled + size] = members
                filled += size
        turning = size - 2
        while turning >= 0 and places[turning] == len(pool) - size + turning:
            turning -= 1
        if turning < 0:
            return found[:filled]
        places[turning:] = places[turning] + 1 + np.arange(size - 1 - turning)


@njit(cache=True)
def _subset_holds(question: Question, members: Ints, scratch: Floats) -> bool:
    """Whether a proper subset of two or more members holds. Erasure is not monotone, so all are tried."""
    for chosen in range(3, (1 << len(members)) - 1):
        if chosen & (chosen - 1):
            scratch[:] = question.start
            for position in range(len(members)):
                if chosen >> position & 1:
                    move(question, scratch, members[position], 1.0)
            if answer(question, scratch, 0, 0.0):
                return True
    return False
