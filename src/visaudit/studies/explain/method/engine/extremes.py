"""The smallest explanations and the robust one, which only additive erasers can give."""

import numpy as np
from scipy.optimize import Bounds, LinearConstraint, milp

from visaudit.studies.explain.method.engine.naive import naive_enum
from visaudit.studies.explain.method.engine.question import Oracle, Question, holds
from visaudit.studies.explain.method.engine.sets import MINIMAL, UNPROVEN, ConceptSets
from visaudit.studies.explain.method.engine.shrink import one_pass, smallest_against_one_rival

# The solver accepts constraints that are broken by this little, so a strict one must be asked for with room.
_SOLVER_TOLERANCE = 2e-6


def _everything(question: Question) -> np.ndarray:
    return np.arange(question.steps.shape[1], dtype=np.int32)


def smallest_cxp(oracle: Oracle) -> ConceptSets:
    """Return one contrastive explanation of the smallest size."""
    return ConceptSets.of([smallest_against_one_rival(oracle.contrastive, _everything(oracle.contrastive))])


def smallest_axp(oracle: Oracle, seconds: float) -> ConceptSets:
    """Return one abductive explanation of the smallest size, by integer programming.

    It is marked minimal only if it is proven smallest. If the solver runs out of time, it is the best set found.
    """
    question = oracle.abductive
    if len((small := naive_enum(question, 2)).sizes):
        return small.take(np.zeros(1, dtype=int))
    ones = np.ones(question.steps.shape[1])
    best = one_pass(question, None, _everything(question))
    for room in (0.0, _SOLVER_TOLERANCE):
        stands = LinearConstraint(question.steps, lb=room - question.start)
        solved = milp(ones, constraints=stands, integrality=ones, bounds=Bounds(0, 1), options={"time_limit": seconds})
        if solved.x is None:
            break
        members = np.flatnonzero(solved.x > 0.5).astype(np.int32)
        if holds(question, None, members):
            if solved.status == 0:
                return ConceptSets.of([members], MINIMAL)
            best = min(best, members, key=len)
            break
    return ConceptSets.of([best], UNPROVEN)


def robust_axp(oracle: Oracle) -> ConceptSets:
    """Return a minimal set that keeps the prediction whichever other concepts are erased.

    Against each rival, the worst case erases every outside concept that does harm. That test is monotone, so one pass
    gives a minimal set. Dropping the least useful concepts first keeps it small.
    """
    harm = np.maximum(-oracle.contrastive.steps, 0)
    worst_case = Question(oracle.contrastive.start - harm.sum(axis=1), harm, oracle.contrastive.floors, True, None)
    threatened = worst_case.start < worst_case.floors
    order = np.argsort(harm[threatened].sum(axis=0), kind="stable").astype(np.int32)
    return ConceptSets.of([np.sort(one_pass(worst_case, None, order))])
