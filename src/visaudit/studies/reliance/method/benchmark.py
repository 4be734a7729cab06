"""One subject of the benchmark: the agent's audit of it, graded beside the baselines."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from visaudit.findings import Finding
from visaudit.studies.reliance.method.agent import Reasoner, find_reliance
from visaudit.studies.reliance.method.baselines import baseline_conclusions
from visaudit.studies.reliance.method.environment import RelianceInputs
from visaudit.studies.reliance.method.grading import Judge, predict, win_rate
from visaudit.studies.reliance.method.records import Conclusion, RelianceResult
from visaudit.studies.reliance.method.recovery import claimed, confirmed, recovered
from visaudit.studies.reliance.settings import AgentSettings

Row = dict[str, Any]


class Truth(NamedTuple):
    """Only grading sees this. `threshold` parts the high scores from the low."""

    description: Conclusion
    accepted_words: Sequence[Sequence[str]]
    threshold: float


class Graded(NamedTuple):
    result: RelianceResult
    outcome: Row
    methods: list[Row]

    def finding_rows(self) -> list[Row]:
        """A row for each finding, or one empty row."""

        def row(found: Finding | None) -> Row:
            edits = found.edits if found else None
            return {
                "photos": self.outcome["photos"],
                "finding": found and found.attribute,
                "phrase": found and found.phrase,
                "among": found and found.among,
                "effect": found and found.effect,
                "low": found and found.interval[0],
                "high": found and found.interval[1],
                "p_value": found and found.p_value,
                "evidence": found and found.evidence,
                "edits": edits and edits.method,
                "edit_pairs": edits and edits.pairs,
                "edit_effect": edits and edits.effect,
                "edit_p_value": edits and edits.p_value,
            }

        return [row(found) for found in self.result.findings] or [row(None)]


@dataclass(frozen=True)
class Examiner:
    reasoner: Reasoner
    settings: AgentSettings

    def examine(self, case: RelianceInputs, truth: Truth | None, judge: Judge | None, seed: Sequence[int]) -> Graded:
        """With a truth and a judge, also grades each round, the baselines and the true description."""
        rng = np.random.default_rng(seed)
        result = find_reliance(case, self.reasoner, self.settings, rng)
        top = result.findings[0] if result.findings else None
        outcome = {
            "photos": len(case.pool),
            "rounds": len(result.rounds),
            "conclusion": result.conclusion.sentence() if result.conclusion else None,
            "findings": "; ".join(f"{'+' if found.effect > 0 else '−'}{found.attribute}" for found in result.findings),
            "finding": top and top.attribute,
            "effect": top and top.effect,
            "p_value": top and top.p_value,
            "planted": len(truth.accepted_words) if truth else 0,
            "recovered": recovered(confirmed(result.findings), truth.accepted_words) if truth else 0,
            "named": recovered(claimed(result.conclusion), truth.accepted_words) if truth else 0,
        }
        unwatched = replace(case, watch=lambda _: None)
        return Graded(result, outcome, self._methods(unwatched, result, truth, judge, rng) if truth and judge else [])

    def _methods(
        self, case: RelianceInputs, result: RelianceResult, truth: Truth, judge: Judge, rng: np.random.Generator
    ) -> list[Row]:
        baselines = baseline_conclusions(case, result.split, self.reasoner, self.settings, rng)
        # A run that has stopped keeps its last conclusion for the rounds that it did not need.
        said: list[Conclusion | None] = [past.conclusion for past in result.rounds] or [None]
        rounds = {f"round {n}": said[min(n, len(said)) - 1] for n in range(1, self.settings.rounds + 1)}
        conclusions = {**baselines, **rounds, "agent": result.conclusion, "true description": truth.description}
        predictiveness = {
            own: predict(case, result.split, own, self.reasoner, rng).predictiveness(truth.threshold)
            for own in dict.fromkeys(conclusions.values())
        }
        return [
            {
                "method": method,
                "predictiveness": predictiveness[own],
                "named": recovered(claimed(own), truth.accepted_words) == len(truth.accepted_words),
                "agent_wins": win_rate(judge, truth.description, result.conclusion, own)
                if method in baselines
                else None,
            }
            for method, own in conclusions.items()
        ]
