"""The few lines that the command prints about an audit."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from visaudit.errors import on_one_line
from visaudit.findings import listed, quoted
from visaudit.studies.shortcuts.standard.sentences import headlines

if TYPE_CHECKING:
    from visaudit.audit.result import AuditResult, MatchRecord

_LISTED, _LISTED_LABELS, _LISTED_FILES = 5, 12, 3
_CAUSES = {
    "too_few_photos": "too few photos",
    "beyond_limit": "beyond --max-classes",
    "seldom_right": "the model is seldom right",
    "undecided_swap": "a swap was undecided",
    "only_huge_effects": "only a huge effect would show",
}


def summary(result: "AuditResult") -> str:
    """Return the verdict, the strongest findings, what was not tested, the warnings and the first next step."""
    lines = [f"{result.headline}. {result.scope_sentence}", *_findings(result), *_classes(result), *_phrases(result)]
    lines += _assumptions(result)
    if counts := [f"{row['class']} {row['found']:,} of {row['objects']:,}" for row in result.detections or ()]:
        lines.append(f"Objects found: {_first(counts, _LISTED_LABELS)}")
    if concepts := result.concepts:
        lines.append(f"Concept explanations to doubt: {len(concepts['doubts'])}. {concepts['verdict'][0]}")
    lines += headlines(result.standard_tests) if result.standard_tests else []
    lines += [f"Note: {text}" for text in (result.swaps["notes"][:_LISTED] if result.swaps else ())]
    lines += [f"Warning: {text}" for text in result.warnings]
    lines += dict.fromkeys([*result.not_run, *result.left_out])
    if files := [f"'{skipped['file']}'" for skipped in result.skipped_files]:
        lines.append(f"Skipped as unreadable: {_first(files, _LISTED)} ({len(files)} in all).")
    if files := [f"'{entry['file']}' ({entry['reason']})" for entry in result.passed_over]:
        lines.append(f"Passed over: {_first(files, _LISTED_FILES)} ({len(files):,} in all).")
    for step in result.next_steps[:1]:
        lines += [f"Next: {step['why']}", *([f"  {step['command']}"] if step["command"] else ())]
    return "\n".join(map(on_one_line, lines))


def _findings(result: "AuditResult") -> Iterator[str]:
    # A gate that fails has to show what is new.
    ordered = sorted(result.experiments_first, key=lambda finding: finding.id in result.accepted)
    for rank, finding in enumerate(ordered[:_LISTED], start=1):
        yield f"{rank}. {'Accepted: ' * (finding.id in result.accepted)}{finding.sentence()}"
        if cost := result.cost_sentence(finding):
            yield f"   {cost}"
    if (more := len(ordered) - _LISTED) > 0:
        yield f"... and {more} more."
    if result.accepted_not_seen:
        yield f"Accepted, and not seen in this audit: {listed(result.accepted_not_seen)}."


def _assumptions(result: "AuditResult") -> Iterator[str]:
    def meaning(match: "MatchRecord") -> str:
        count = len(match.get("outputs", ()))
        return f"{count} of the model's classes" if count > 1 else match["class"] or "no match"

    if matches := [f"{match['label']} → {meaning(match)}" for match in result.class_match]:
        yield f"Labels: {_first(matches, _LISTED_LABELS)}"
    said = {
        "Probabilities": result.model.get("scores"),
        "Weights": result.model.get("weights_entry"),
        "Pixels": result.images.get("pixel_scaling"),
    }
    yield from (f"{topic}: {text.removesuffix('.')}." for topic, text in said.items() if text)


def _classes(result: "AuditResult") -> Iterator[str]:
    doubts = {
        words: titles
        for cause, words in _CAUSES.items()
        if (titles := [record["title"] for record in result.classes if record["cause"] == cause])
    }
    if doubts:
        yield f"Inconclusive: {'; '.join(f'{listed(titles)} ({words})' for words, titles in doubts.items())}."
    cleared = [record for record in result.classes if record["verdict"] == "nothing_found"]
    effects = [record["smallest_effect"] for record in cleared]
    by_test = {
        "within a class": [effect["within_class"] for effect in effects],
        "in a swap": [effect["swaps"] for effect in effects],
    }
    sizes = [
        f"{100 * min(1, max(known)):.0f} points {where}"
        for where, values in by_test.items()
        if (known := [value for value in values if value is not None])
    ]
    if sizes:
        titles = [record["title"] for record in cleared]
        yield f"Nothing found in {listed(titles)}. These photos would usually show an effect of {' or '.join(sizes)}."


def _phrases(result: "AuditResult") -> Iterator[str]:
    """Yield a line for each set of the user's phrases that fared alike in every class."""
    outcomes: dict[str, dict[str, list[str]]] = {}
    for subject in result.subjects:
        for record in subject["reliance"].get("phrases", ()):
            outcomes.setdefault(record["phrase"], {}).setdefault(record["outcome"], []).append(subject["title"])
    alike: dict[str, list[str]] = {}
    for phrase, by_outcome in outcomes.items():
        text = "; ".join(f"{outcome} in {_first(titles, _LISTED)}" for outcome, titles in sorted(by_outcome.items()))
        alike.setdefault(text, []).append(phrase)
    for text, phrases in alike.items():
        yield f"Your phrase{'s' * (len(phrases) > 1)} {quoted(phrases)}: {text}."


def _first(names: Sequence[str], most: int) -> str:
    return ", ".join(names[:most]) + ", ..." * (len(names) > most)
