"""Findings in plain words."""

from collections.abc import Sequence

from visaudit.reliance.records import Finding, PairedTest, RelianceResult


def finding_sentences(finding: Finding) -> list[str]:
    """The effect, then what kind of evidence it is, then its companions."""
    generated = finding.evidence == "generated pairs"
    among = f", among those {finding.among}" if finding.among else ""
    counts = (
        f"{finding.photos_with} pairs"
        if generated
        else f"{finding.photos_with} held-out photos with it, {finding.photos_without} without"
    )
    sentences = [
        f"Scores are {abs(finding.effect):.3g} {'higher' if finding.effect > 0 else 'lower'} in "
        f"{'generated images' if generated else 'photos'} that match '{finding.phrase}'{among} (95% interval "
        f"{_span(finding.interval)}, p = {finding.p_value:.2g}; {counts}).",
        "Each pair was drawn from prompts that differ only in this attribute." if generated else _evidence(finding),
    ]
    if finding.synonyms:
        sentences.append(f"Merged with it: {_quoted(finding.synonyms)}.")
    if finding.ruled_out:
        sentences.append(f"Travelling with it, but explaining the scores less well: {_quoted(finding.ruled_out)}.")
    if finding.inseparable:
        sentences.append(f"These photos cannot separate it from {_quoted(finding.inseparable)}.")
    return sentences


def nothing_sentence(result: RelianceResult, photos: int) -> str:
    where = f" in {photos} photos" if photos else ""
    if result.conclusion is None:
        return f"Nothing was tested{where}: {result.stopped}."
    return f"Nothing found{where}: {'; '.join(result.unconfirmed) or result.stopped}."


def _evidence(finding: Finding) -> str:
    edits = finding.edits
    if edits is None:
        return "This is an association in photos; no edit tested it."
    if edits.effect is None:
        passed = f"{edits.pairs} of {edits.pairs + edits.rejected}"
        return (
            f"This is an association in photos; of the pairs made by {edits.method}, only {passed} passed the checks."
        )
    if finding.evidence == "paired edits":
        caveat = " They show that such backgrounds matter, not which part of them." * (
            edits.method == "background swaps"
        )
        return f"Paired edits show it too: {_edit_result(edits)}.{caveat}"
    return f"This is an association in photos, and paired edits did not show it: {_edit_result(edits)}."


def _edit_result(edits: PairedTest) -> str:
    return f"{edits.method} changed the score by {edits.effect:+.3g} ({edits.pairs} pairs, p = {edits.p_value:.2g})"


def _span(interval: tuple[float, float]) -> str:
    low, high = sorted(map(abs, interval))
    return f"{low:.3g} to {high:.3g}"


def _quoted(words: Sequence[str]) -> str:
    return ", ".join(f"'{word}'" for word in words)
