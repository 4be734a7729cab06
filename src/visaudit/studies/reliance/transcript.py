"""What one run of the reliance agent leaves behind: its findings, its page and its steps in the log."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from visaudit.models.replay import as_json
from visaudit.store.formats import FINDINGS
from visaudit.store.journal import Journal
from visaudit.studies.reliance.figures.page import write_page
from visaudit.studies.reliance.figures.sentences import nothing_sentence
from visaudit.studies.reliance.method.environment import RelianceInputs
from visaudit.studies.reliance.method.records import RelianceResult, Step


@dataclass(frozen=True)
class Transcript:
    """Give it to a case as `watch`."""

    journal: Journal
    steps: list[Step] = field(default_factory=list)

    def __call__(self, step: Step) -> None:
        self.steps.append(step)
        self.journal.note("step", as_json(step))

    def write(self, out: Path, case: RelianceInputs, result: RelianceResult, settings: Mapping[str, Any]) -> list[str]:
        """Write `findings.json` and `experiments.html`, and return the findings in words."""
        nothing = None if result.findings else nothing_sentence(result, case.pool.distinct)
        record = {
            "findings": [finding.record() for finding in result.findings],
            "why_nothing": nothing,
            "unconfirmed": result.unconfirmed,
            "photos": len(case.pool),
            "distinct_photos": case.pool.distinct,
            "rounds": [
                {
                    "conclusion": past.conclusion.sentence(),
                    "expected_high": past.evaluation.expected_high,
                    "expected_low": past.evaluation.expected_low,
                    "exemplars": past.evaluation.exemplars,
                    "passed": past.evaluation.passed,
                }
                for past in result.rounds
            ],
            "stopped": result.stopped,
            "images_made": result.images_made,
            "tokens": result.tokens,
            "settings": {"concept": case.lens.concept, **settings},
        }
        FINDINGS.write_json(out / "findings.json", record)
        write_page(out / "experiments.html", case.lens.concept, result, nothing, self.steps, settings)
        return [nothing] if nothing else [" ".join(finding.sentences()) for finding in result.findings]
