"""Visits every set of one size. Sets that share all but their last member are answered in one vectorised scan."""

import numpy as np

from visaudit.arrays import Bools, Floats, Ints
from visaudit.studies.explain.method.engine.compiled import compiled
from visaudit.studies.explain.method.engine.question import Coupling, Question, holds, subtract


@compiled
def holding_sets(
    question: Question, coupling: Coupling | None, pool: Ints, size: int, pair_holds: Bools, limit: int
) -> Ints:
    """Up to `limit` sets from `pool` that hold, laid end to end as positions in it, in lexicographic order.

    Sets are left out if they contain a pair marked in `pair_holds`, or a larger proper subset that holds.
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
    """One step of an LDLᵀ factorisation: what each later concept adds once this level's member is in the set."""
    place = places[level]
    row = rows[level, place + 1 :]
    for earlier in range(level):
        subtract(row, rows[earlier, place + 1 :], rows[earlier, place] / diagonal[earlier, places[earlier]])
    own = diagonal[level, place]
    _reduced(weights[level + 1, place + 1 :], weights[level, place + 1 :], row, weights[level, place] / own)
    for index in range(len(row)):
        diagonal[level + 1, place + 1 + index] = diagonal[level, place + 1 + index] - row[index] * row[index] / own
    for rival in range(margins.shape[1]):
        step = steps[level, rival, place] / own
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
    """Erasure is not monotone, so every proper subset of three or more is tried."""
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
