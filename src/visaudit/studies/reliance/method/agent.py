"""The loop: hypothesise, test, self-evaluate, reflect; then confirm once."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

import numpy as np

from visaudit.agents.budget import OverBudgetError
from visaudit.agents.tools import run_rounds
from visaudit.studies.reliance.method.confirmation import confirm
from visaudit.studies.reliance.method.environment import AgentEnvironment, RelianceInputs
from visaudit.studies.reliance.method.evaluation import Prompts, generated_sides, reserved_sides, self_evaluate
from visaudit.studies.reliance.method.pool import require_enough_photos
from visaudit.studies.reliance.method.records import Conclusion, RelianceResult, Round
from visaudit.studies.reliance.method.rules import Rule
from visaudit.studies.reliance.settings import AgentSettings


class NoConclusionError(Exception):
    """The reasoner has nothing to offer. The message says why."""


class Reasoner(Protocol):
    def conclude(self, lab: AgentEnvironment, earlier: Sequence[Round]) -> Conclusion:
        """Experiment, after reflecting on all the earlier rounds."""

    def glance(self, lab: AgentEnvironment, images: Sequence[int]) -> Conclusion:
        """Guess from these high-scoring images alone, or from none."""

    def prompts(self, lab: AgentEnvironment, conclusion: Conclusion) -> Prompts:
        """For a generator, written from the conclusion alone."""


class Investigation(NamedTuple):
    rounds: tuple[Round, ...]
    stopped: str


def find_reliance(
    case: RelianceInputs, reasoner: Reasoner, settings: AgentSettings, rng: np.random.Generator
) -> RelianceResult:
    if not case.parts.generator:
        require_enough_photos(case.pool.distinct)
    split = case.pool.split(rng)
    lab = AgentEnvironment(case, split, settings, rng)
    rounds, stopped = investigate(lab, reasoner, settings.rounds)
    rule = best_rule(lab, [past.conclusion for past in rounds])
    lab.section = "Confirmation"
    findings, unconfirmed = confirm(case, lab, rule, split.confirmation) if rule else ((), ())
    conclusion = rule.conclusion if rule else None
    if rounds and not rule:
        stopped = "there was no image to test the conclusion on"
    spent = lab.images.spent, lab.tokens.spent
    return RelianceResult(findings, rounds, conclusion, unconfirmed, stopped, *spent, split)


def investigate(lab: AgentEnvironment, reasoner: Reasoner, budget: int) -> Investigation:
    stopped: list[str] = []

    def attempt(earlier: Sequence[Round]) -> Round | None:
        lab.section = f"Round {len(earlier) + 1}"
        try:
            conclusion = reasoner.conclude(lab, earlier)
        except (NoConclusionError, OverBudgetError) as reason:
            stopped.append(str(reason))
            return None
        lab.watch("Conclusion", [conclusion.sentence()])
        return _evaluated(lab, reasoner, conclusion)

    rounds = run_rounds(attempt, budget)
    ended = "a round met the stop rule" if rounds and rounds[-1].convincing else "every round was used"
    return Investigation(rounds, stopped[0] if stopped else ended)


def best_rule(lab: AgentEnvironment, conclusions: Sequence[Conclusion]) -> Rule | None:
    """The conclusion that best fits every image in the lab, allowing for its length."""
    if len(lab.scores) < 2:
        return None
    rules = [Rule.fit(lab.lens, conclusion, lab.embeddings, lab.scores) for conclusion in conclusions]
    return min(rules, key=lambda rule: rule.misfit, default=None)


def _evaluated(lab: AgentEnvironment, reasoner: Reasoner, conclusion: Conclusion) -> Round:
    known = lab.known
    try:
        sides = generated_sides(lab, conclusion, reasoner.prompts(lab, conclusion)) if lab.parts.generator else None
    except (NoConclusionError, OverBudgetError) as reason:
        lab.watch("No images for self-evaluation", [str(reason)])
        sides = None
    sides = sides or reserved_sides(lab, conclusion)
    evaluation = self_evaluate(sides, lab.scores, known if len(known) else lab.known)
    lab.reveal([*sides.high, *sides.low])
    lab.watch("Expected to score high", lab.scored(sides.high))
    lab.watch("Expected to score low", lab.scored(sides.low))
    lab.watch("Self-evaluation", [evaluation.sentence()])
    return Round(conclusion, evaluation)
