"""An audit in plain words."""

from collections.abc import Mapping, Sequence
from typing import Any

from visaudit.errors import on_one_line

Record = Mapping[str, Any]
_LISTED = 5


def headline(report: Record) -> str:
    count = len(report["findings"])
    if count:
        return f"{count} finding{'s' * (count > 1)}"
    return "Nothing found" if was_tested(report) else "Nothing could be tested"


def was_tested(report: Record) -> bool:
    return bool(report["leakage"]) or any(subject["reliance"]["tested"] for subject in report["subjects"])


def finding_sentence(finding: Record) -> str:
    means = f"{finding['mean_with']:.0%}", f"{finding['mean_without']:.0%}"
    if finding["study"] == "leakage":
        return (
            "The bottleneck's concept scores say more about the label than the true concepts do: "
            f"{means[0]} accuracy with them, {means[1]} without."
        )
    photos = {"predicted": "photos predicted as {}"}.get(finding["kind"], "photos of {}").format(finding["class"])
    among = f" {finding['among']}" if finding["among"] else ""
    return (
        f"Among {photos}{among}, those that match '{finding['attribute']}' get a "
        f"{'higher' if finding['effect'] > 0 else 'lower'} probability of {finding['scored_class']}: {means[0]} "
        f"against {means[1]}."
    )


def control_sentence(finding: Record) -> str:
    control = finding["control"]
    rerun = "found nothing" if not control["found_in_shuffled"] else "also found something, so take care"
    if finding["study"] == "leakage":
        return f"Scores made leak-free by shuffling give {span(control['shuffled_interval'])}, and the test {rerun}."
    return f"Shuffled scores give {span(control['shuffled_interval'])}, and the whole search on them {rerun}."


def evidence_sentences(finding: Record) -> list[str]:
    if finding["study"] == "leakage":
        return []
    edits, sentences = (
        finding["edits"],
        ["This is an association in your photos, and the word may stand in for something that comes with it."],
    )
    if finding["evidence"] == "paired edits":
        sentences = [
            f"Editing the photos shows it too: {edits['method']} moved the probability by {points(edits['effect'])} "
            "points."
        ]
    elif edits and edits["effect"] is not None:
        sentences.append(f"Editing the photos ({edits['method']}) did not show it.")
    if finding["synonyms"]:
        sentences.append(f"Also described as {quoted(finding['synonyms'])}.")
    if finding["inseparable"]:
        sentences.append(f"These photos cannot separate it from {quoted(finding['inseparable'])}.")
    return sentences


def rule_sentence(rule: Record) -> str:
    parts = [*(f"'{word}'" for word in rule["positive"]), *(f"the lack of '{word}'" for word in rule["negative"])]
    what = "Switching off {} changes" if rule["kind"] == "cxp" else "With every other concept off, {} keeps"
    where = f"{rule['share']:.0%} of {rule['held_out']} held-out photos"
    return f"{what.format(' and '.join(parts))} the prediction in {where}."


def summary(report: Record) -> str:
    """For the terminal."""
    findings, skipped = report["findings"], report["skipped_files"]
    lines = [f"{headline(report)} in {report['images']['photos']:,} photos."]
    lines += [f"{rank}. {finding['sentence']}" for rank, finding in enumerate(findings[:_LISTED], start=1)]
    lines += [f"... and {len(findings) - _LISTED} more."] * (len(findings) > _LISTED)
    if match := report["class_match"]:
        shown = ", ".join(f"{own['label']} → {own['class'] or 'no match'}" for own in match[:12])
        lines.append(f"Labels: {shown}{', ...' * (len(match) > 12)}")
    if concepts := report["concepts"]:
        lines.append(f"Concept explanations to doubt: {len(concepts['doubts'])}. {concepts['verdict'][0]}")
    lines += [*(f"Warning: {text}" for text in report["warnings"]), *report["left_out"]]
    if skipped:
        lines.append(
            "Skipped as unreadable: "
            f"{quoted([own['file'] for own in skipped[:_LISTED]])}{', ...' * (len(skipped) > _LISTED)} "
            f"({len(skipped)} in all)."
        )
    return "\n".join(map(on_one_line, lines))


def points(share: float) -> str:
    return f"{100 * share:+z.0f}".replace("-", "−").replace("+0", "0")


def span(interval: Sequence[float]) -> str:
    return f"{points(interval[0])} to {points(interval[1])}"


def quoted(words: Sequence[str]) -> str:
    return ", ".join(f"'{word}'" for word in words)
