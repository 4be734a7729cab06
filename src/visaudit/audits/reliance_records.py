"""What one run of the reliance agent leaves behind: its findings, its page and its steps in the log."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from visaudit.audits.recorded import plain
from visaudit.reliance.lab import Case
from visaudit.reliance.records import RelianceResult, Step
from visaudit.report.reliance.page import write_page
from visaudit.report.reliance.sentences import finding_sentences, nothing_sentence
from visaudit.store.formats import FINDINGS
from visaudit.store.journal import Journal


@dataclass(frozen=True)
class Notebook:
    """Give it to a case as `watch`."""

    journal: Journal
    steps: list[Step] = field(default_factory=list)

    def __call__(self, step: Step) -> None:
        self.steps.append(step)
        self.journal.note("step", plain(step))

    def write(self, out: Path, case: Case, result: RelianceResult, settings: Mapping[str, Any]) -> list[str]:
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
        return [nothing] if nothing else [" ".join(finding_sentences(finding)) for finding in result.findings]
