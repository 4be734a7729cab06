"""The explanation method as it is defined: one erasure and one head evaluation per query.

The tests hold the engine to this, and the benchmark times it.
"""

from collections.abc import Callable, Collection, Sequence
from itertools import combinations

import numpy as np
import torch
from concept_erasure import LeaceEraser
from scipy.optimize import nnls

from visaudit.arrays import Floats, Ints, unit_rows
from visaudit.studies.explain.method.engine.xpenum import RANDOM_DRAWS, minimal_hitting_set
from visaudit.studies.explain.method.erasers.splice import PENALTY
from visaudit.studies.explain.method.problem import Problem

Members = tuple[int, ...]


def eraser(name: str, problem: Problem, embedding: Floats) -> Callable[[Ints], Floats]:
    """Return a function from the erased concepts to the new embedding."""
    concepts = problem.concepts
    if name == "ortho":
        inverse, projections = np.linalg.pinv(concepts), concepts @ embedding

        def erase(erased: Ints) -> Floats:
            removed = np.zeros(len(concepts))
            removed[erased] = projections[erased]
            return embedding - inverse @ removed

    elif name == "splice":
        # For independent concepts, the L1 penalty is a shift of the target.
        weights, _ = nnls(concepts.T, embedding - np.linalg.pinv(concepts) @ np.full(len(concepts), PENALTY / 2))

        def erase(erased: Ints) -> Floats:
            kept = weights.copy()
            kept[erased] = 0
            return kept @ concepts

    else:
        sample = torch.from_numpy(unit_rows(problem.fit_embeddings) if problem.normalise else problem.fit_embeddings)

        def erase(erased: Ints) -> Floats:
            if not len(erased):
                return embedding
            labels = sample @ torch.from_numpy(concepts[erased]).T
            fitted = LeaceEraser.fit(sample, labels, shrinkage=True, constrain_cov_trace=False, svd_tol=1e-12)
            return fitted(torch.from_numpy(embedding)).numpy()

    return erase


class LiteralImage:
    """One image under one eraser, with a count of the queries that were asked about it."""

    def __init__(self, eraser_name: str, problem: Problem, image: int) -> None:
        embedding = problem.embeddings[image]
        self._length = np.linalg.norm(embedding) if problem.normalise else 1.0
        self._erase, self._head = eraser(eraser_name, problem, embedding / self._length), problem.head
        self.concepts, self.prediction, self.queries = len(problem.concepts), problem.head(embedding).argmax(), 0

    def logits(self, kind: str, members: Collection[int]) -> Floats:
        """Return the logits when only the members are kept (for an AXp) or erased (for a CXp)."""
        erased = np.full(self.concepts, kind == "axp")
        erased[list(members)] = kind != "axp"
        return self._head(self._length * self._erase(np.flatnonzero(erased)))

    def holds(self, kind: str, members: Collection[int]) -> bool:
        """Return whether the set is an explanation of this kind, minimal or not."""
        self.queries += 1
        return (self.logits(kind, members).argmax() == self.prediction) == (kind == "axp")

    def is_skipped(self) -> bool:
        """Return whether the empty set holds, which leaves nothing to explain."""
        return self.holds("axp", ()) or self.holds("cxp", ())

    def is_minimal(self, kind: str, members: Sequence[int]) -> bool:
        """Return whether no proper subset holds."""
        return not any(
            self.holds(kind, part) for size in range(1, len(members)) for part in combinations(members, size)
        )

    def naive_enum(self, kind: str, depth: int) -> list[Members]:
        """Return every minimal set of up to `depth` concepts."""
        found: list[Members] = []
        for size in range(1, depth + 1):
            found += [
                members
                for members in combinations(range(self.concepts), size)
                if not any(set(smaller) < set(members) for smaller in found) and self.holds(kind, members)
            ]
        return found

    def shrink(self, kind: str, members: Sequence[int]) -> Members:
        """Drop, in order, each member whose removal leaves the set holding."""
        kept = tuple(members)
        for concept in members:
            rest = tuple(other for other in kept if other != concept)
            kept = rest if self.holds(kind, rest) else kept
        return kept

    def xp_enum(self, iterations: int, rng: np.random.Generator) -> dict[str, list[Members]]:
        """Return the explanations of each kind that XpEnum finds."""
        known: dict[str, list[Members]] = {"axp": [], "cxp": []}
        for _ in range(iterations):
            for _ in range(RANDOM_DRAWS):
                guess = {cxp[int(rng.random() * len(cxp))] for cxp in known["cxp"]}
                if tuple(sorted(guess)) not in known["axp"]:
                    break
            else:
                if (guess := minimal_hitting_set(known["cxp"], known["axp"])) is None:
                    break
            kind = "axp" if self.holds("axp", guess) else "cxp"
            members = self.shrink(kind, sorted(guess if kind == "axp" else set(range(self.concepts)) - set(guess)))
            known[kind] += [members] * (members not in known[kind])
        return known
