"""Says which of the tests that the user asked for did not run, and why."""

from collections.abc import Iterator, Sequence

from visaudit.audit.result import AuditResult
from visaudit.audit.settings import AuditSettings
from visaudit.findings import FEWEST_PAIRS, listed


def not_run(result: AuditResult, settings: AuditSettings, without_photos: Sequence[str]) -> Iterator[str]:
    """Yield a sentence for each such test. `without_photos` holds the names given to `--class` that no photo has."""
    if without_photos:
        yield f"--class {listed(without_photos)} was not tested: no photo is of that class, or is grouped under it."
    for record in result.classes if settings.only else ():
        if record["chosen"] and record["cause"] in ("too_few_photos", "beyond_limit"):
            how = "fully tested" if record["tested_photos"] else "tested"
            yield f"--class '{record['class']}' was not {how}. {record['reason']}"
    if settings.pairs:
        yield from _paired_edits(result)
    if settings.words and not any(subject["reliance"]["tested"] for subject in result.subjects):
        yield "The phrases of --words were not tested: no class has enough distinct photos."
    if settings.masks and not (result.swaps and result.swaps["pairs"]):
        why = "they could not run on these photos" if settings.swaps else "--no-swaps left them out"
        yield f"The swap tests, which --masks is for, did not run: {why}."
    if settings.bottleneck_data and not settings.bottleneck:
        yield "Leakage was not tested: --bottleneck-data needs --bottleneck."


def _paired_edits(result: AuditResult) -> Iterator[str]:
    within = [finding for finding in result.findings if finding.study == "reliance"]
    if not within:
        yield "The edits of --pairs did not run: they test findings within a class, and there is none."
    for finding in within:
        about = f"The edits of --pairs did not test '{finding.attribute}' in {finding.title}"
        if finding.edits is None:
            yield f"{about}: there is no edit for it."
        elif finding.edits.effect is None:
            yield f"{about}: {FEWEST_PAIRS} pairs of photos have to pass the checks, and {finding.edits.pairs} did."
