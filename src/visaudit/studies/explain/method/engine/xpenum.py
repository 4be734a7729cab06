"""XpEnum, which finds both kinds of explanation by using each hitting set of the CXps as a guess at an AXp."""

from typing import NamedTuple, Self

import numpy as np
from pysat.examples.hitman import Hitman

from visaudit.arrays import Ints
from visaudit.studies.explain.method.engine.compiled import compiled
from visaudit.studies.explain.method.engine.question import Oracle, Question, holds
from visaudit.studies.explain.method.engine.sets import ConceptSets, concept_keys
from visaudit.studies.explain.method.engine.shrink import complement, one_pass, prove

RANDOM_DRAWS = 100


class _Known(NamedTuple):
    """Preallocated room for the explanations of one kind. `tally` counts sets, members and queries."""

    members: Ints
    starts: Ints
    sizes: Ints
    status: Ints
    keys: Ints
    tally: Ints

    @classmethod
    def empty(cls, rounds: int, concepts: int) -> Self:
        members, sizes = np.empty(rounds * concepts, np.int32), np.empty(rounds, np.int32)
        starts, keys = np.empty((2, rounds), np.int64)
        return cls(members, starts, sizes, np.empty(rounds, np.int8), keys, np.zeros(3, np.int64))

    def sets(self) -> ConceptSets:
        count, members, queries = self.tally.tolist()
        return ConceptSets(
            self.members[:members].copy(), self.sizes[:count].copy(), self.status[:count].copy(), queries
        )


def xp_enum(
    oracle: Oracle, iterations: int, minimal: bool, rng: np.random.Generator
) -> tuple[ConceptSets, ConceptSets]:
    """Return the AXps and the CXps found in up to `iterations` rounds, in order of discovery."""
    concepts = len(oracle.signs)
    axps, cxps = _Known.empty(iterations, concepts), _Known.empty(iterations, concepts)
    guess: list[int] | None = []
    while guess is not None:
        first = np.array(sorted(guess), dtype=np.int32)
        iterations = _rounds(
            oracle.abductive, oracle.contrastive, axps, cxps, first, iterations, minimal, concept_keys(concepts), rng
        )
        guess = minimal_hitting_set(cxps.sets().lists(), axps.sets().lists()) if iterations else None
    return axps.sets(), cxps.sets()


def minimal_hitting_set(cxps: list[list[int]], axps: list[list[int]]) -> list[int] | None:
    """Return a minimal set that meets every CXp and contains no AXp, or None if there is none."""
    with Hitman(bootstrap_with=cxps, htype="lbx") as solver:
        for axp in axps:
            solver.block(axp)
        return solver.get()


@compiled
def _rounds(
    abductive: Question,
    contrastive: Question,
    axps: _Known,
    cxps: _Known,
    kept: Ints,
    rounds: int,
    minimal: bool,
    keys: Ints,
    rng: np.random.Generator,
) -> int:
    """Search from the guess `kept`, and return the rounds that are left when random draws give no new guess."""
    drawn = np.zeros(len(keys), np.bool_)
    while True:
        axps.tally[2] += 1
        if holds(abductive, abductive.coupling, kept):
            _learn(abductive, axps, kept, minimal, keys)
        else:
            _learn(contrastive, cxps, complement(kept, len(keys)), minimal, keys)
        rounds -= 1
        if rounds == 0:
            return 0
        for draw in range(RANDOM_DRAWS + 1):
            if draw == RANDOM_DRAWS:
                return rounds
            drawn[:] = False
            key, size = 0, 0
            for cxp in range(cxps.tally[0]):
                concept = cxps.members[cxps.starts[cxp] + int(rng.random() * cxps.sizes[cxp])]
                if not drawn[concept]:
                    drawn[concept] = True
                    key += keys[concept]
                    size += 1
            if not _has(axps, key):
                break
        kept, size = np.empty(size, np.int32), 0
        for concept in range(len(keys)):
            if drawn[concept]:
                kept[size] = concept
                size += 1


@compiled
def _learn(question: Question, known: _Known, members: Ints, minimal: bool, keys: Ints) -> None:
    known.tally[2] += len(members)
    members = one_pass(question, question.coupling, members)
    if _has(known, key_of(members, keys)):
        return
    members, status = prove(question, members, minimal)
    key = key_of(members, keys)
    if not _has(known, key):
        count, start = known.tally[0], known.tally[1]
        for position in range(len(members)):
            known.members[start + position] = members[position]
        known.starts[count], known.sizes[count], known.status[count], known.keys[count] = (
            start,
            len(members),
            status,
            key,
        )
        known.tally[0] += 1
        known.tally[1] += len(members)


@compiled
def key_of(members: Ints, keys: Ints) -> int:
    """Return the identity of one set, as `ConceptSets.keys` does for many."""
    key = 0
    for concept in members:
        key += keys[concept]
    return key


@compiled
def _has(known: _Known, key: int) -> bool:
    found = False
    for index in range(known.tally[0]):
        found |= known.keys[index] == key
    return found
