"""XpEnum: grows both kinds of explanation, using each hitting set of the CXps as a guess at an AXp."""

import numpy as np
from pysat.examples.hitman import Hitman

from visaudit.arrays import Bools
from visaudit.explain.explanations import Sets
from visaudit.explain.oracle import AdditiveOracle, holds
from visaudit.explain.settings import Shrink
from visaudit.explain.shrink import shrink

_RANDOM_DRAWS = 100

_Known = dict[tuple[int, ...], bool]  # Each set, and whether it is proven minimal.


def xp_enum(oracle: AdditiveOracle, iterations: int, mode: Shrink, rng: np.random.Generator) -> tuple[Sets, Sets]:
    """The AXps and the CXps found, in order of discovery."""
    abductive, contrastive = oracle.abductive(), oracle.contrastive()
    axps: _Known = {}
    cxps: _Known = {}
    packed_cxps = Sets.of(cxps)
    for _ in range(iterations):
        kept = _random_hitting_set(packed_cxps, axps, len(oracle.drops), rng)
        if kept is None:
            kept = _minimal_hitting_set(cxps, axps, len(oracle.drops))
        if kept is None:
            break
        if holds(abductive, kept):
            members, minimal = shrink(abductive, np.flatnonzero(kept), mode)
            axps[tuple(members.tolist())] = minimal
        else:
            members, minimal = shrink(contrastive, np.flatnonzero(~kept), mode)
            cxps[tuple(members.tolist())] = minimal
            packed_cxps = Sets.of(cxps)
    return Sets.of(axps), packed_cxps


def _random_hitting_set(cxps: Sets, axps: _Known, concepts: int, rng: np.random.Generator) -> Bools | None:
    starts = np.cumsum(cxps.sizes) - cxps.sizes
    for _ in range(_RANDOM_DRAWS):
        kept = np.zeros(concepts, dtype=bool)
        kept[cxps.members[starts + rng.integers(cxps.sizes)]] = True
        if tuple(np.flatnonzero(kept).tolist()) not in axps:
            return kept
    return None


def _minimal_hitting_set(cxps: _Known, axps: _Known, concepts: int) -> Bools | None:
    with Hitman(bootstrap_with=list(cxps), htype="lbx") as solver:
        for axp in axps:
            solver.block(axp)
        members = solver.get()
    return None if members is None else np.isin(np.arange(concepts), members)
