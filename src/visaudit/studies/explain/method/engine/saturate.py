"""The second half of XpSatEnum, which tries other images' explanations on an image."""

from collections.abc import Sequence

import numpy as np

from visaudit.arrays import Ints
from visaudit.studies.explain.method.engine.compiled import compiled
from visaudit.studies.explain.method.engine.question import Question, holds
from visaudit.studies.explain.method.engine.sets import ConceptSets, concept_keys
from visaudit.studies.explain.method.engine.shrink import one_pass, prove
from visaudit.studies.explain.method.engine.xpenum import key_of


def distinct_sets(parts: Sequence[ConceptSets]) -> ConceptSets:
    """Return each set once, in the order of first appearance."""
    joined = ConceptSets.joined(parts)
    return joined.take(np.sort(np.unique(joined.keys(), return_index=True)[1]))


def saturate(question: Question, enumerated: ConceptSets, donated: ConceptSets, minimal: bool) -> ConceptSets:
    """Return an image's enumerated sets, and the shrunk form of each donated set that holds for its prediction."""
    keys = concept_keys(question.steps.shape[1])
    adopted = _adopt(question, enumerated.keys(), donated.members, donated.sizes, minimal, keys)
    return ConceptSets.joined([enumerated, ConceptSets(*adopted)])


@compiled
def _adopt(
    question: Question, enumerated_keys: Ints, members: Ints, sizes: Ints, minimal: bool, keys: Ints
) -> tuple[Ints, Ints, Ints, int]:
    new_members, new_sizes, new_status = np.empty_like(members), np.empty_like(sizes), np.empty(len(sizes), np.int8)
    already_enumerated, known, reduced = set(enumerated_keys), set(enumerated_keys), set(enumerated_keys[:0])
    start = filled = count = queries = 0
    for size in sizes:
        candidate = members[start : start + size]
        start += size
        queries += 1
        if not holds(question, question.coupling, candidate) or key_of(candidate, keys) in already_enumerated:
            continue
        queries += size
        passed = one_pass(question, question.coupling, candidate)
        key = key_of(passed, keys)
        if key in known or key in reduced:
            continue
        reduced.add(key)
        proven, status = prove(question, passed, minimal)
        key = key_of(proven, keys)
        if key not in known:
            known.add(key)
            for position in range(len(proven)):
                new_members[filled + position] = proven[position]
            new_sizes[count], new_status[count] = len(proven), status
            filled, count = filled + len(proven), count + 1
    return new_members[:filled], new_sizes[:count], new_status[:count], queries
