"""Gives each class a verdict: findings, nothing found, or inconclusive with the reason."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from visaudit.arrays import Ints
from visaudit.audit.plan import ClassSlice, Plan
from visaudit.audit.result import (
    SUSPECT_AGREEMENT,
    Cause,
    ClassVerdict,
    RelianceTest,
    SliceRecord,
    SmallestEffect,
)
from visaudit.findings import Finding
from visaudit.studies.reliance.method.pool import MIN_PHOTOS
from visaudit.studies.shortcuts.result import PairRecord

HUGE_EFFECT = 0.75  # Photos that could show nothing smaller than this rule out next to nothing.


@dataclass(frozen=True)
class Evidence:
    """All that an audit's verdicts rest on.

    Attributes:
        plan: What was to be examined.
        groups: A number for each photo, shared by those that are not independent.
        subjects: The outcome for each of the plan's slices, in order.
        swaps: Each pair of classes that swaps compared, with its outcome.
        findings: All the findings.
        model_fault: Why the model's answers say nothing about these labels, if that is so.
    """

    plan: Plan
    groups: Ints
    subjects: Sequence[SliceRecord]
    swaps: Sequence[tuple[tuple[ClassSlice, ClassSlice], PairRecord]]
    findings: Sequence[Finding]
    model_fault: str | None


def class_verdicts(evidence: Evidence) -> list[ClassVerdict]:
    """Return a verdict for every class that has photos, in the plan's order."""
    chosen = {id(group) for group in evidence.plan.chosen}
    return [_class_verdict(group, evidence, id(group) in chosen) for group in evidence.plan.classes]


def _class_verdict(group: ClassSlice, evidence: Evidence, chosen: bool) -> ClassVerdict:
    tests = [
        (examined, subject["reliance"])
        for examined, subject in zip(evidence.plan.slices, evidence.subjects, strict=True)
        # A confusion is examined on its class's photos, and false alarms on all the others.
        if examined.rows is group.rows or (examined.false_alarms and examined.output == group.output)
    ]
    within = next((test for examined, test in tests if examined is group), None)
    pairs = [record for ends, record in evidence.swaps if any(end is group for end in ends)]
    distinct = len(np.unique(evidence.groups[group.rows]))
    accuracy = float(group.given.mean()) if group.labelled else None
    titles = {examined.title for examined, _ in tests}
    smallest = SmallestEffect(
        within_class=within.get("smallest_effect") if within and within["tested"] else None,
        swaps=max((pair["smallest_effect"] for pair in pairs if "smallest_effect" in pair), default=None),
    )
    swapped_photos = max((pair["photos"] for pair in pairs), default=0)
    record: ClassVerdict = {
        "class": group.name,
        "title": group.title,
        "by_prediction": group.kind == "predicted",
        "chosen": chosen,
        "photos": len(group.rows),
        "distinct_photos": distinct,
        "tested_photos": len(group.rows)
        if any(t["tested"] for s, t in tests if not s.false_alarms)
        else swapped_photos,
        "accuracy": accuracy,
        "verdict": "findings",
        "cause": None,
        "reason": None,
        "findings": [finding.id for finding in evidence.findings if _is_about(finding, titles, pairs)],
        "smallest_effect": smallest,
        "sentence": "",
    }
    if not record["findings"]:
        doubt = _doubt(record, within, pairs, evidence.model_fault)
        record["verdict"] = "inconclusive" if doubt else "nothing_found"
        record["cause"], record["reason"] = doubt or (None, None)
    record["sentence"] = _sentence(record)
    return record


def _is_about(finding: Finding, slices: set[str], pairs: Sequence[PairRecord]) -> bool:
    if finding.scope is None:
        return False
    if finding.swap is None:
        return finding.scope.title in slices
    titles = {" and ".join(names) for pair in pairs for names in (pair["classes"], pair["classes"][::-1])}
    return not titles.isdisjoint((finding.title, *finding.swap.also))


def _doubt(
    record: ClassVerdict, within: RelianceTest | None, pairs: Sequence[PairRecord], model_fault: str | None
) -> tuple[Cause, str] | None:
    """Return why a class with no finding cannot be cleared, and what to do about it."""
    photos, distinct, accuracy = record["photos"], record["distinct_photos"], record["accuracy"]
    if not record["chosen"]:
        role = "It was only compared with a chosen class, in the swap tests" if pairs else "It was not tested"
        return "not_chosen", f"{role}, because --class left it out. Name it there to test it."
    if model_fault:
        return "model_at_chance", f"Finding nothing means little, since {model_fault}."
    if distinct < MIN_PHOTOS or (within and not within["tested"]):
        has = f"It has {photos:,} photo{'s' * (photos > 1)}"
        if distinct < photos:
            has += f", which count as {distinct:,} since near-copies and photos of one group count once"
        ran = ", so only the swap tests ran" if pairs else ""
        return "too_few_photos", f"{has}. The test within a class needs {MIN_PHOTOS}{ran}. Add photos."
    if within is None:
        return "beyond_limit", "It is beyond the limit on classes. Raise --max-classes, or name it with --class."
    if accuracy is not None and accuracy < SUSPECT_AGREEMENT:
        return "seldom_right", (
            f"The model is right in only {accuracy:.0%} of its photos, which leaves little for a test to move. "
            "Check the label, and the model's classes."
        )
    for pair in pairs:
        for part in pair["undecided"]:
            return "undecided_swap", (
                f"Swapping the {part['part']} between {' and '.join(pair['classes'])} moved the model by "
                f"{_points(part['effect'])}, but that did not pass every check. Add photos of both classes."
            )
    if min(_measured(record["smallest_effect"]).values(), default=0) > HUGE_EFFECT:
        return "only_huge_effects", "Its photos are too few for scores that vary so much. Add photos."
    return None


def _sentence(record: ClassVerdict) -> str:
    count, tested = len(record["findings"]), record["tested_photos"]
    outcome = f"{count} finding{'s' * (count > 1)}" if count else "Nothing found"
    sentences = [
        f"Could not tell. {record['reason']}" if record["reason"] else f"{outcome} in {tested:,} tested photos."
    ]
    if measured := _measured(record["smallest_effect"]):
        sizes = " and ".join(f"{_points(effect)} {where}" for where, effect in measured.items())
        sentences.append(f"The smallest change of probability that these photos would usually show is {sizes}.")
    if tested and record["smallest_effect"]["swaps"] is None:
        sentences.append("No swap test ran, so a shortcut that is in every photo of the class would be missed.")
    return " ".join(sentences)


def _measured(smallest: SmallestEffect) -> Mapping[str, float]:
    effects = {"within the class": smallest["within_class"], "in a swap": smallest["swaps"]}
    return {where: effect for where, effect in effects.items() if effect is not None}


def _points(effect: float) -> str:
    return f"{100 * min(effect, 1):.0f} points"
