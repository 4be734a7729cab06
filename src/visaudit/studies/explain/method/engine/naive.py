"""NaiveEnum: every small set that holds and has no smaller subset that does."""

import math

import numpy as np

from visaudit.errors import InputError
from visaudit.studies.explain.method.engine.question import Question
from visaudit.studies.explain.method.engine.sets import MINIMAL, Sets
from visaudit.studies.explain.method.engine.walk import holding_sets

_MAX_CANDIDATES = 50_000_000
_MAX_DEPTH = 12


def require_feasible_depth(concepts: int, depth: int) -> None:
    def feasible(size: int) -> bool:
        return size <= _MAX_DEPTH and math.comb(concepts, min(size, concepts // 2)) <= _MAX_CANDIDATES

    if not feasible(min(depth, concepts)):
        deepest = max(filter(feasible, range(_MAX_DEPTH + 1)))
        raise InputError(
            f"depth {depth} has too many sets to try and to store for {concepts} concepts. "
            f"Use depth {deepest} or less, or xpenum"
        )


def naive_enum(question: Question, depth: int) -> Sets:
    pool = np.arange(question.steps.shape[1], dtype=np.int32)
    pair_holds = np.zeros((len(pool), len(pool)), dtype=bool)
    parts = []
    for size in range(1, depth + 1):
        if size > len(pool):
            break
        places = holding_sets(question, question.coupling, pool, size, pair_holds, _MAX_CANDIDATES)
        count = len(places) // size
        sizes, status = np.full(count, size, np.int32), np.full(count, MINIMAL, np.int8)
        parts.append(Sets(pool[places], sizes, status, math.comb(len(pool), size)))
        if size == 1:
            pool = np.delete(pool, places)
        elif size == 2 and depth > 2:
            pair_holds[places[0::2], places[1::2]] = True
    return Sets.joined(parts)
