"""Holds the names of hypotheses that were confirmed on held-out photos to the checks that a screened word must pass.

That test shows that a phrase goes with the scores, which a stand-in for the real cause does too.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from visaudit.findings import UNNAMED, Finding
from visaudit.studies.reliance.method.descriptions import measured_differences
from visaudit.studies.reliance.method.environment import AgentEnvironment, RelianceInputs
from visaudit.studies.reliance.method.paired import BACKGROUND_SWAPS
from visaudit.studies.reliance.method.records import Conclusion, Hypothesis, Term
from visaudit.studies.reliance.method.screened_findings import PhotoScreen


def with_earned_names(
    findings: Sequence[Finding], conclusion: Conclusion, inputs: RelianceInputs, env: AgentEnvironment
) -> tuple[tuple[Finding, ...], tuple[str, ...]]:
    """Return the findings under the names that they earn, and the reason for each name that was refused."""
    if not (doubtful := [finding for finding in findings if not _named_by_experiment(finding)]):
        return tuple(findings), ()
    scorer = inputs.attribute_scorer.with_hypotheses(conclusion.hypotheses)
    proposed = [hypothesis.attribute for hypothesis in conclusion.hypotheses]
    screen = PhotoScreen(replace(inputs, attribute_scorer=scorer, own_words=[*inputs.own_words, *proposed]), env)
    terms = {hypothesis.attribute: term for term in conclusion.terms for hypothesis in term.hypotheses}
    renamed: dict[str, Finding] = {}
    for finding in doubtful:
        term = terms[finding.attribute]
        naming = screen.naming_of(finding, _partner(finding, term), term.join)
        if naming and naming.named and screen.table.is_word[naming.effect.division.attribute]:
            continue
        measured = screen.finding_of(naming) if naming and naming.named and not finding.among else None
        renamed[finding.attribute] = measured or _unnamed(finding, inputs)

    kept: dict[str, Finding] = {}
    for original in findings:  # They are strongest first, and only the first under each name is kept.
        finding, partner = renamed.get(original.attribute, original), _partner(original, terms[original.attribute])
        if partner and partner.attribute in renamed:
            inside = (partner.direction > 0) == (terms[original.attribute].join == "and")
            finding = replace(finding, among=f"{'in' if inside else 'outside'} an {UNNAMED}")
        kept.setdefault(finding.attribute, finding)
    reasons = tuple(f"'{name}' goes with the scores, but may stand in for something else" for name in renamed)
    return tuple(sorted(kept.values(), key=lambda finding: -abs(finding.effect))), reasons


def _named_by_experiment(finding: Finding) -> bool:
    """Return whether changing the attribute itself moved the score. A swapped background changes much else."""
    return finding.evidence != "association" and finding.edits is not None and finding.edits.method != BACKGROUND_SWAPS


def _partner(finding: Finding, term: Term) -> Hypothesis | None:
    """Return the other half of the pair that a finding was measured in, if there is one."""
    others = (other for other in term.hypotheses if other.attribute != finding.attribute)
    return next((other for other in others if f"'{other.attribute}'" in (finding.among or "")), None)


def _unnamed(finding: Finding, inputs: RelianceInputs) -> Finding:
    """Return the same photos and figures, with nothing that would suggest the refused name."""
    return replace(
        finding,
        attribute=UNNAMED,
        phrase=f"{inputs.attribute_scorer.concept} in an {UNNAMED}",
        attribute_kind="unnamed",
        evidence="association",
        edits=None,
        synonyms=(),
        ruled_out=(),
        inseparable=(),
        measured=measured_differences(inputs.other_attributes, *map(np.array, finding.rows)),
    )
