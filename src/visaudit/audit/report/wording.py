"""The sentences and labels that only the page uses."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from visaudit.findings import Finding

_SMALLEST_P = 0.0001


def counted(count: int, noun: str, plural: str = "") -> str:
    """Write a number with its noun, such as "1 photo" or "1,200 photos"."""
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def p_value(value: float) -> str:
    """Write what follows the letter p, with spaces that do not break."""
    return f"\N{NO-BREAK SPACE}{'<' if value < _SMALLEST_P else '='}\N{NO-BREAK SPACE}{max(value, _SMALLEST_P):.2g}"


def size(share: float) -> str:
    """Write the size of an effect in points, with no sign, from 1 to 100."""
    return counted(min(max(1, round(100 * share)), 100), "point")


def cost_label(finding: Finding) -> str:
    """Say in a few words what a finding costs. A finding with no known cost gets an empty string."""
    if (cost := finding.cost) is None:
        return ""
    # A swap's card prints the two accuracies, and its cost is the difference of those.
    lost = (
        round(100 * cost.better) - round(100 * finding.swap.accuracy.absent) if finding.swap else round(100 * cost.lost)
    )
    if lost <= 0:
        return "No measurable cost in accuracy"
    return f"Costs {counted(lost, 'point')} of accuracy on {'edited' if finding.swap else 'these'} photos"


def named_classes(note: str, pairs: Sequence[Mapping[str, Any]]) -> list[str]:
    """Return those of the swapped classes that a note names. A name inside a longer one does not count."""
    names = sorted({name for pair in pairs for name in pair["classes"]}, key=len, reverse=True)
    return re.findall(rf"(?<!\w)(?:{'|'.join(map(re.escape, names))})(?!\w)", note)


def cause(finding: Finding) -> str:
    """Say in a few words what the model uses, and in which classes."""
    if finding.scope is None:
        return "Leakage through the concept scores"
    attribute = finding.attribute
    what = {
        "word": f"'{attribute}'",
        "column": f"{attribute} (from your labels table)",
        "unnamed": "Something unnamed",
    }.get(finding.kind, attribute[:1].upper() + attribute[1:])
    if finding.scope.kind == "confusion":
        return f"{what}, in mistaking {finding.scope.label} for {finding.scope.scored_class}"
    where = "between" if finding.swap else "in photos" if finding.scope.kind == "predicted" else "in photos of"
    return f"{what}, {where} {finding.title}"


def effect_sentence(finding: Finding) -> str:
    """Say which quantity a finding's effect is, and how many photos it rests on."""
    if finding.scope is None:
        photos = counted(finding.photos_with, "photo")
        return f"The effect is the accuracy that the concept scores add to the true concepts, on {photos}."
    if swap := finding.swap:
        direction = "towards the other class, averaged over both directions" if swap.both_ways else None
        return (
            f"The effect is how far the swap moves the probability {direction or f'towards {swap.other_class}'}, "
            f"beyond its control. It is from {counted(finding.photos_with, 'photo')} that had no part in choosing "
            "what to swap."
        )
    return (
        f"The effect is the average probability of {finding.scope.scored_class} in the first group "
        f"({counted(finding.photos_with, 'photo')}) minus that in the second ({finding.photos_without:,})."
    )


def rule_sentence(rule: Mapping[str, Any]) -> str:
    """Say what an explanation claims, and how often that held."""
    levels = [f"high '{word}'" for word in rule["positive"]] + [f"low '{word}'" for word in rule["negative"]]
    concepts, them = " and ".join(levels), "them" if len(levels) > 1 else "it"
    photos = f"{rule['share']:.0%} of {counted(rule['held_out'], 'photo')}"
    if rule["kind"] == "cxp":
        return f"The prediction depends on {concepts}: setting {them} to neutral changes the prediction in {photos}."
    verb = "are" if len(levels) > 1 else "is"
    return f"{concepts[0].upper()}{concepts[1:]} {verb} enough: the prediction follows from {them} alone in {photos}."
