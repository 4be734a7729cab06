"""NaiveEnum, which finds every small set that holds and has no smaller subset that does."""

import math

import numpy as np

from visaudit.arrays import Bools, Floats, Ints
from visaudit.errors import InputError
from visaudit.studies.explain.method.engine.compiled import compiled
from visaudit.studies.explain.method.engine.question import Coupling, Question, holds, subtract
from visaudit.studies.explain.method.engine.sets import MINIMAL, ConceptSets

_MAX_CANDIDATES = 50_000_000
_MAX_DEPTH = 12


def require_feasible_depth(concepts: int, depth: int) -> None:
    """Refuse a depth at which there are too many sets of concepts to try."""

    def feasible(size: int) -> bool:
        return size <= _MAX_DEPTH and math.comb(concepts, min(size, concepts // 2)) <= _MAX_CANDIDATES

    if not feasible(min(depth, concepts)):
        deepest = max(filter(feasible, range(_MAX_DEPTH + 1)))
        raise InputError(
            f"depth {depth} has too many sets to try and to store for {concepts} concepts. "
            f"Use depth {deepest} or less, or xpenum"
        )


def naive_enum(question: Question, depth: int) -> ConceptSets:
    """Return every minimal set of up to `depth` concepts that holds, smallest first."""
    pool = np.arange(question.steps.shape[1], dtype=np.int32)
    pair_holds = np.zeros((len(pool), len(pool)), dtype=bool)
    parts = []
    for size in range(1, depth + 1):
        if size > len(pool):
            break
        places = holding_sets(question, question.coupling, pool, size, pair_holds, _MAX_CANDIDATES)
        count = len(places) // size
        sizes, status = np.full(count, size, np.int32), np.full(count, MINIMAL, np.int8)
        parts.append(ConceptSets(pool[places], sizes, status, math.comb(len(pool), size)))
        if size == 1:
            pool = np.delete(pool, places)
        elif size == 2 and depth > 2:
            pair_holds[places[0::2], places[1::2]] = True
    return ConceptSets.joined(parts)


@compiled
def holding_sets(
    question: Question, coupling: Coupling | None, pool: Ints, size: int, pair_holds: Bools, limit: int
) -> Ints:
    """Return up to `limit` sets of one size that hold, as positions in `pool` laid end to end.

    The order is lexicographic. A set is left out if it contains a pair marked in `pair_holds`, or a larger proper
    subset that holds. Sets that share all but their last member are answered in one vectorised scan.
    """
    count, rivals = len(pool), len(question.start)
    levels = 1 if coupling is None else size
    margins = np.empty((size, rivals))  # Of the first 0, 1, ... members.
    steps = np.empty((levels, rivals, count))
    for rival in range(rivals):
        margins[0, rival] = question.start[rival]
        for place in range(count):
            steps[0, rival, place] = question.steps[rival, pool[place]]
    weights, diagonal, rows = np.empty((levels, count)), np.empty((levels, count)), np.empty((levels, count))
    scale, worst = np.ones(count), np.full(rivals, -np.inf)
    if coupling is None:
        for rival in range(rivals):
            worst[rival] = steps[0, rival].min()
    else:
        for place in range(count):
            weights[0, place] = coupling.weights[pool[place]]
            diagonal[0, place] = coupling.gram[pool[place], pool[place]]

    found, filled = np.empty(16 * size, np.int32), 0
    places, changed = np.zeros(size, np.int32), np.empty(count, np.bool_)
    level = 0  # A depth-first walk: `places[:level]` are fixed, and `places[level]` is the next to try.
    while level >= 0:
        place = places[level]
        if level == size - 1:  # Try every last member.
            if coupling is not None:
                for last in range(place, count):
                    scale[last] = weights[level, last] / diagonal[level, last]
            changed[place:] = False
            for rival in range(rivals):
                margin, floor = margins[level, rival], question.floors[rival]
                if margin + worst[rival] < floor:  # Otherwise no last member can make this rival win.
                    _scan(changed[place:], steps[levels - 1, rival, place:], scale[place:], margin, floor)
            for last in range(place, count):
                if changed[last] == question.keep or _paired(pair_holds, places, level, last):
                    continue
                places[level] = last
                if size > 3 and limit > 1 and _larger_subset_holds(question, pool[places]):
                    continue
                if filled == len(found):
                    found = np.concatenate((found, found))
                for member in range(size):
                    found[filled + member] = places[member]
                filled += size
                if filled == limit * size:
                    return found[:filled]
        elif place <= count - size + level:  # Fix this member, and go on to the next.
            if _paired(pair_holds, places, level, place):
                places[level] += 1
                continue
            if coupling is None:
                for rival in range(rivals):
                    margins[level + 1, rival] = margins[level, rival] + steps[0, rival, place]
            else:
                for other in range(place, count):
                    rows[level, other] = coupling.gram[pool[place], pool[other]]
                _descend(level, places, rows, diagonal, weights, steps, margins)
            level += 1
            places[level] = place + 1
            continue
        level -= 1
        if level >= 0:
            places[level] += 1
    return found[:filled]


@compiled
def _scan(changed: Bools, steps: Floats, scale: Floats, margin: float, floor: float) -> None:
    for index in range(len(changed)):
        changed[index] |= margin + steps[index] * scale[index] < floor


@compiled
def _descend(
    level: int, places: Ints, rows: Floats, diagonal: Floats, weights: Floats, steps: Floats, margins: Floats
) -> None:
    """Take one step of an LDLᵀ factorisation, which gives what each later concept adds to this level's set."""
    place = places[level]
    row = rows[level, place + 1 :]
    for earlier in range(level):
        subtract(row, rows[earlier, place + 1 :], rows[earlier, place] / diagonal[earlier, places[earlier]])
    pivot = diagonal[level, place]
    _reduced(weights[level + 1, place + 1 :], weights[level, place + 1 :], row, weights[level, place] / pivot)
    for index in range(len(row)):
        diagonal[level + 1, place + 1 + index] = diagonal[level, place + 1 + index] - row[index] * row[index] / pivot
    for rival in range(margins.shape[1]):
        step = steps[level, rival, place] / pivot
        margins[level + 1, rival] = margins[level, rival] + step * weights[level, place]
        _reduced(steps[level + 1, rival, place + 1 :], steps[level, rival, place + 1 :], row, step)


@compiled
def _reduced(target: Floats, source: Floats, row: Floats, factor: float) -> None:
    for index in range(len(target)):
        target[index] = source[index] - factor * row[index]


@compiled
def _paired(pair_holds: Bools, places: Ints, level: int, place: int) -> bool:
    for earlier in range(level):
        if pair_holds[places[earlier], place]:
            return True
    return False


@compiled
def _larger_subset_holds(question: Question, members: Ints) -> bool:
    """Return whether any proper subset of three or more holds. All are tried, because erasure is not monotone."""
    subset = np.empty_like(members)
    for chosen in range(7, (1 << len(members)) - 1):
        size = 0
        for position in range(len(members)):
            if chosen >> position & 1:
                subset[size] = members[position]
                size += 1
        if size >= 3 and holds(question, question.coupling, subset[:size]):
            return True
    return False
