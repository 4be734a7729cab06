"""Predictiveness and two-alternative forced choice: how good is a description of a subject?"""

import json
import re
from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from visaudit.agents.budget import OverBudgetError
from visaudit.agents.messages import Chat, ask
from visaudit.arrays import Floats, unit_rows
from visaudit.studies.reliance.method import prompts
from visaudit.studies.reliance.method.agent import NoConclusionError, Reasoner
from visaudit.studies.reliance.method.attribute_scorer import AttributeScorer
from visaudit.studies.reliance.method.environment import AgentEnvironment, RelianceInputs
from visaudit.studies.reliance.method.evaluation import extremes, generated_sides
from visaudit.studies.reliance.method.pool import Split
from visaudit.studies.reliance.method.records import Conclusion
from visaudit.studies.reliance.method.rules import Rule
from visaudit.studies.reliance.settings import AgentSettings

_REPEATS = 10

# The share of comparisons in which the first description is closer to the truth than the second.
Judge = Callable[[Conclusion, Conclusion, Conclusion], float]


class Prediction(NamedTuple):
    """The scores of fresh images that a description expects to be high, and low."""

    high: Floats
    low: Floats

    def predictiveness(self, threshold: float) -> float:
        """The share on the expected side of the threshold, each side weighing half. An empty side is a coin toss."""
        sides = (self.high > threshold, self.low <= threshold)
        return float(np.mean([side.mean() if len(side) else 0.5 for side in sides]))


def predict(
    case: RelianceInputs, split: Split, conclusion: Conclusion | None, reasoner: Reasoner, rng: np.random.Generator
) -> Prediction:
    """On newly generated images if there is a generator, and otherwise on held-out photos."""
    nothing = Prediction(np.zeros(0), np.zeros(0))
    if conclusion is None:
        return nothing
    if case.parts.generator:
        lab = AgentEnvironment(case, split, AgentSettings(), rng)
        with suppress(NoConclusionError, OverBudgetError):
            high, low, _ = generated_sides(lab, conclusion, reasoner.prompts(lab, conclusion))
            return Prediction(lab.scores[high], lab.scores[low])
        return nothing
    seen = np.concatenate([split.experiments, split.evaluation])
    rule = Rule.fit(case.lens, conclusion, case.pool.embeddings[seen], case.scores[seen])
    high, low, _ = extremes(rule.expected(case.pool.embeddings[split.confirmation]), split.confirmation)
    return Prediction(case.scores[high], case.scores[low])


def similarity_judge(lens: AttributeScorer) -> Judge:
    def meaning(conclusion: Conclusion) -> Floats:
        return unit_rows(
            np.array([own.direction for own in conclusion.hypotheses]) @ lens.measures(conclusion.hypotheses)
        )

    def judge(truth: Conclusion, first: Conclusion, second: Conclusion) -> float:
        lead = float((meaning(first) - meaning(second)) @ meaning(truth))
        return 0.5 if abs(lead) < 1e-6 else float(lead > 0)

    return judge


def language_judge(chat: Chat) -> Judge:
    """The two swap places from one repeat to the next, which cancels any taste for A or B. No answer is a draw."""

    def judge(truth: Conclusion, first: Conclusion, second: Conclusion) -> float:
        true, ours, theirs = (json.dumps(own.sentence()) for own in (truth, first, second))
        if ours == theirs:
            return 0.5
        wins = 0.0
        for number in range(_REPEATS):
            a, b, letter = (ours, theirs, "A") if number % 2 else (theirs, ours, "B")
            choice = re.search(r"\b[AB]\b", ask(chat, prompts.TWO_CHOICES.format(truth=true, first=a, second=b)).text)
            wins += choice.group() == letter if choice else 0.5
        return wins / _REPEATS

    return judge


def win_rate(judge: Judge, truth: Conclusion, ours: Conclusion | None, theirs: Conclusion | None) -> float:
    """Any description beats none."""
    if ours is None or theirs is None:
        return 0.5 if ours is theirs else float(theirs is None)
    return judge(truth, ours, theirs)
