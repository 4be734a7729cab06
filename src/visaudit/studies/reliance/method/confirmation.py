"""The one test that each hypothesis must pass, on images that played no part in choosing it.

Attribute, direction and cut are all fixed before these scores are seen, so nothing that was tried on the way can
flatter the p-value. Holm's correction covers the few hypotheses that are left.
"""

from dataclasses import replace

import numpy as np

from visaudit.agents.messages import Part
from visaudit.arrays import Floats, Ints
from visaudit.findings import Finding, Rows
from visaudit.stats.inference import difference_interval, holm, permutation_p_value
from visaudit.studies.reliance.method.confounders import with_companions
from visaudit.studies.reliance.method.environment import AgentEnvironment, RelianceInputs
from visaudit.studies.reliance.method.paired import edited_pairs, generated_pairs
from visaudit.studies.reliance.method.rules import SMALLEST_GROUP, Rule
from visaudit.studies.reliance.settings import AgentSettings

_EXAMPLES = 6
# Edits that move the score by less than this share of the association do not account for it.
_EDITED_SHARE = 0.1
_OUTSIDE_WEIGHT = 0.15
_UNTESTED = "could not be tested: too few fresh images show it, or too few lack it"


def confirm(
    case: RelianceInputs, lab: AgentEnvironment, rule: Rule, photos: Ints
) -> tuple[tuple[Finding, ...], tuple[str, ...]]:
    """The findings, strongest first, and why each of the other hypotheses is not one."""
    hypotheses, level = rule.conclusion.hypotheses, lab.settings.level
    present, scores = rule.presence(case.pool.embeddings[photos]), case.scores[photos]
    on_photos = [_p_value(rule, index, present, scores, lab) for index in range(len(hypotheses))]
    generated = [_on_generated(lab, rule, index) if p is None else None for index, p in enumerate(on_photos)]
    adjusted = holm([found.p_value if found else p or 1.0 for found, p in zip(generated, on_photos, strict=True)])
    # Half of a pair whose other half was not borne out is measured on its own.
    borne_out = [index for index, p_value in enumerate(adjusted) if p_value <= level]
    kept = rule.keeping(borne_out)
    findings, unconfirmed = [], []
    for index, (hypothesis, found, p_value) in enumerate(zip(hypotheses, generated, adjusted, strict=True)):
        if found is None and on_photos[index] is None:
            doubt: str | None = _UNTESTED
        elif p_value > level:
            doubt = f"was not confirmed at the {level * 100:g}% level (p = {p_value:.2g})"
        else:
            place = borne_out.index(index)
            if found:
                found = replace(found, p_value=p_value, among=kept.term(place).context_of(hypothesis))
            else:
                found = _effect(kept, place, present[:, borne_out], scores, p_value)
            doubt = _doubt(found, hypothesis.direction, lab.settings) if found else _UNTESTED
        if doubt or found is None:
            unconfirmed.append(f"'{hypothesis.attribute}' {doubt}")
        elif found.evidence == "association":
            found = _with_photos(found, case, lab, kept, place, photos)
            found = with_companions(found, case, lab, kept, place, photos)
            findings.append(_with_edits(found, case, lab, kept, place, photos))
        else:
            findings.append(found)
    return tuple(sorted(findings, key=lambda found: -abs(found.effect))), tuple(unconfirmed)


def _p_value(rule: Rule, index: int, present: Floats, scores: Floats, lab: AgentEnvironment) -> float | None:
    """Photos are compared only with those that are alike in the other hypotheses. None if too few are on one side."""
    shown = int((present[:, index] > 0.5).sum())
    if min(shown, len(present) - shown) < SMALLEST_GROUP:
        return None
    strata = np.rint(2 * np.delete(present, index, axis=1)).astype(int) @ 3 ** np.arange(present.shape[1] - 1)
    weights = present[:, index].copy()
    for own in strata == np.unique(strata)[:, None]:
        weights[own] -= weights[own].mean()
    # Photos outside the context still count a little, in case it is the other half of the pair that is wrong.
    weights *= rule.conclusion.hypotheses[index].direction * np.maximum(rule.context(present, index), _OUTSIDE_WEIGHT)
    return permutation_p_value(scores, weights, strata, lab.rng, lab.settings.level)


def _effect(rule: Rule, index: int, present: Floats, scores: Floats, p_value: float) -> Finding | None:
    hypothesis = rule.conclusion.hypotheses[index]
    with_it, without = (scores[side] for side in rule.sides(present, index))
    if min(len(with_it), len(without)) < SMALLEST_GROUP:
        return None
    return Finding(
        hypothesis.attribute,
        hypothesis.phrase,
        float(with_it.mean() - without.mean()),
        difference_interval(with_it, without),
        p_value,
        len(with_it),
        len(without),
        rule.term(index).context_of(hypothesis),
        mean_with=float(with_it.mean()),
        mean_without=float(without.mean()),
    )


def _on_generated(lab: AgentEnvironment, rule: Rule, index: int) -> Finding | None:
    hypothesis, term = rule.conclusion.hypotheses[index], rule.term(index)
    test = generated_pairs(lab, term, hypothesis) if lab.parts.generator else None
    if test is None or test.effect is None or test.interval is None or test.p_value is None:
        return None
    measured = (test.effect, test.interval, test.p_value, test.pairs, test.pairs)
    return Finding(hypothesis.attribute, hypothesis.phrase, *measured, evidence="generated pairs", edits=test)


def _doubt(finding: Finding, direction: int, settings: AgentSettings) -> str | None:
    # A permutation test also answers to a small group that merely varies more.
    if min(direction * end for end in finding.interval) <= 0:
        return "has an effect whose 95% interval reaches zero"
    if abs(finding.effect) < settings.min_effect:
        return f"has an effect of {finding.effect:.2g}, less than the {settings.min_effect:g} asked for"
    return None


def _with_edits(
    finding: Finding, case: RelianceInputs, lab: AgentEnvironment, rule: Rule, index: int, photos: Ints
) -> Finding:
    test = edited_pairs(case, lab, rule, index, photos) if case.parts.subject and lab.settings.pairs else None
    level = lab.settings.level / len(rule.conclusion.hypotheses)
    least = max(lab.settings.min_effect, _EDITED_SHARE * abs(finding.effect))
    shown = test is not None and (test.p_value or 1) <= level and abs(test.effect or 0) >= least
    return replace(finding, edits=test, evidence="paired edits" if shown else "association")


def _with_photos(
    finding: Finding, case: RelianceInputs, lab: AgentEnvironment, rule: Rule, index: int, photos: Ints
) -> Finding:
    """The page gets the first photos on each side, which are a fair sample because the split shuffled them."""
    present = rule.presence(case.pool.embeddings[photos])
    with_it, without = rule.sides(present, index)
    for side, rows in (("with", photos[with_it]), ("without", photos[without])):
        parts: list[Part] = []
        for row in rows[:_EXAMPLES]:
            parts += (f"{case.pool.samples[row].name}: score {case.scores[row]:.3g}", case.pool.samples[row])
        lab.watch(f"Held-out photos {side} '{finding.attribute}'", parts)
    clearest = np.argsort(-np.abs(present[:, index] - 0.5), kind="stable")
    return replace(
        finding, rows=Rows(*(tuple(photos[clearest][side[clearest]].tolist()) for side in (with_it, without)))
    )
