"""What the agent is compared with. Each gets the agent's own photos, and its budgets in all."""

from collections.abc import Callable
from contextlib import suppress

import numpy as np

from visaudit.agents.budget import OverBudgetError
from visaudit.studies.reliance.method.agent import NoConclusionError, Reasoner, investigate
from visaudit.studies.reliance.method.environment import EXEMPLARS, AgentEnvironment, RelianceInputs
from visaudit.studies.reliance.method.pool import Split
from visaudit.studies.reliance.method.records import Conclusion, Round
from visaudit.studies.reliance.method.scenery import prompt_for
from visaudit.studies.reliance.settings import AgentSettings

_RUNS = 10


def baseline_conclusions(
    case: RelianceInputs, split: Split, reasoner: Reasoner, settings: AgentSettings, rng: np.random.Generator
) -> dict[str, Conclusion | None]:
    """None has a confirmation step, so each is graded on what it says."""
    discovery = np.concatenate([split.experiments, split.evaluation])

    def whole_lab() -> AgentEnvironment:
        return AgentEnvironment(case, Split(discovery, discovery[:0], discovery[:0]), settings, rng)

    def attempt(guess: Callable[[AgentEnvironment], Conclusion]) -> Conclusion | None:
        with suppress(NoConclusionError, OverBudgetError):
            return guess(whole_lab())
        return None

    share = settings.model_copy(
        update={"max_images": settings.max_images // _RUNS, "max_tokens": max(1, settings.max_tokens // _RUNS)}
    )
    runs: list[Round] = []
    for _ in range(_RUNS):
        experiments, evaluation = np.split(rng.permutation(discovery), [len(split.experiments)])
        runs += investigate(
            AgentEnvironment(case, Split(experiments, evaluation, discovery[:0]), share, rng), reasoner, 1
        ).rounds
    return {
        "no query": attempt(lambda lab: reasoner.glance(lab, [])),
        "exemplars only": attempt(lambda lab: reasoner.glance(lab, _exemplars(lab))),
        "no reflection": attempt(lambda lab: reasoner.conclude(lab, [])),
        "best of ten": max(runs, key=_gap).conclusion if runs else None,
    }


def _exemplars(lab: AgentEnvironment) -> list[int]:
    """With no photos, the best of some plain generated images."""
    if not len(lab.known):
        count = min(3 * EXEMPLARS, lab.images.left)
        lab.images_for([prompt_for(lab.lens.concept, [], number) for number in range(count)])
    return lab.exemplars()


def _gap(run: Round) -> float:
    high, low = run.evaluation.expected_high, run.evaluation.expected_low
    return -np.inf if high is None or low is None else high - low
