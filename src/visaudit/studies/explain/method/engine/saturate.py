"""The second half of XpSatEnum: tries other images' explanations on an image."""

from collections.abc import Sequence

import numpy as np

from visaudit.arrays import Ints
from visaudit.studies.explain.method.engine.compiled import compiled
from visaudit.studies.explain.method.engine.question import Question, holds
from visaudit.studies.explain.method.engine.sets import Sets, concept_keys
from visaudit.studies.explain.method.engine.shrink import one_pass, prove
from visaudit.studies.explain.method.engine.xpenum import key_of


def distinct_sets(parts: Sequence[Sets]) -> Sets:
    """Each set once, where it first appears."""
    joined = Sets.joined(parts)
    return joined.take(np.sort(np.unique(joined.keys(), return_index=True)[1]))


def saturate(question: Question, own: Sets, donated: Sets, minimal: bool) -> Sets:
    """`own`, and the shrunk form of each donated set that holds for this image's own prediction."""
    keys = concept_keys(question.steps.shape[1])
    return Sets.joined([own, Sets(*_adopt(question, own.keys(), donated.members, donated.sizes, minimal, keys))])


@compiled
def _adopt(
    question: Question, own_keys: Ints, members: Ints, sizes: Ints, minimal: bool, keys: Ints
) -> tuple[Ints, Ints, Ints, int]:
    new_members, new_sizes, new_status = np.empty_like(members), np.empty_like(sizes), np.empty(len(sizes), np.int8)
    own, known, reduced = set(own_keys), set(own_keys), set(own_keys[:0])
    start = filled = count = queries = 0
    for size in sizes:
        candidate = members[start : start + size]
        start += size
        queries += 1
        if not holds(question, question.coupling, candidate) or key_of(candidate, keys) in own:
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
