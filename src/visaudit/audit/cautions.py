"""What a reader must know before trusting an audit."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from visaudit.audit.passes import ModelOutputs
from visaudit.audit.plan import Plan
from visaudit.audit.report.sentences import was_tested
from visaudit.studies.reliance.method.pool import MIN_PHOTOS

_TRUSTED_PER_CLASS, _TRUSTED_FOR_ALIGNMENT, _POOR_ALIGNMENT = 250, 500, 0.5
_SUSPECT_AGREEMENT = 0.2


def cautions(
    seen: ModelOutputs, plan: Plan, subjects: Sequence[Mapping[str, Any]], alignment: Mapping[str, float] | None
) -> Iterator[str]:
    yield from seen.model.warnings
    if guessed := [folder.label for folder in plan.folders if folder.how == "predictions"]:
        yield (
            f"No one class of the model has the name of {_listed(guessed)}. Each was audited as the class that the "
            "model gives most of its photos, so its mistakes are unknown. Name the model's classes with --classes."
        )
    if unmatched := [folder.label for folder in plan.folders if folder.output is None]:
        yield (
            f"No one class of the model has the name of {_listed(unmatched)}, so those photos were grouped by "
            "prediction. Rename the labels, or name the model's classes with --classes."
        )
    claims = Counter(folder.output for folder in plan.folders if folder.named)
    if shared := [folder.label for folder in plan.folders if folder.named and claims[folder.output] > 1]:
        yield f"Several labels match the same class, and were pooled: {_listed(shared)}."
    if not plan.folders:
        yield "The photos have no labels, so they were grouped by prediction. That hides why a class is missed."
    if odd := [
        f.label for f in plan.folders if f.named and (seen.predicted[f.rows] == f.output).mean() < _SUSPECT_AGREEMENT
    ]:
        yield f"The model seldom agrees with the label {_listed(odd)}. Check its classes and preprocessing."

    classes = [own for own in subjects if own["kind"] != "confusion"]
    if copies := [own["title"] for own in classes if not own["reliance"]["tested"]]:
        yield f"Reliance was not tested in {_listed(copies)}: near-copies leave under {MIN_PHOTOS} distinct photos."
    if few := [
        own["title"] for own in classes if MIN_PHOTOS <= own["reliance"]["distinct_photos"] < _TRUSTED_PER_CLASS
    ]:
        yield (
            f"Too few photos to rule anything out in {_listed(few)}. With under {_TRUSTED_PER_CLASS} in a class, "
            "only a strong reliance shows."
        )
    if alignment and len(seen.images) < _TRUSTED_FOR_ALIGNMENT:
        yield f"Too few photos to trust the explanations: {_TRUSTED_FOR_ALIGNMENT} or more are advised."
    if alignment and (kept := alignment["prediction_kept"]) < _POOR_ALIGNMENT:
        yield f"Words account for only {kept:.0%} of the model's predictions, so the explanations are rough."


def why_no_pass(report: Mapping[str, Any]) -> str | None:
    """Why finding nothing must not pass a gate."""
    agreements = [
        own["agreement"]
        for own in report["class_match"]
        if own["matched_by"] not in ("predictions", "none", "ambiguous")
    ]
    if agreements and max(agreements) < _SUSPECT_AGREEMENT:
        return "the model seldom agrees with any label. Check its classes and preprocessing"
    return None if was_tested(report) else "nothing could be tested. Give more photos"


def _listed(names: Sequence[str]) -> str:
    return ", ".join(f"'{name}'" for name in names[:5]) + (f" and {len(names) - 5:,} more" if len(names) > 5 else "")
