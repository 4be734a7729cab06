"""What a reader must know before trusting an audit."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

from visaudit.audit.outputs import ModelOutputs
from visaudit.audit.plan import Plan
from visaudit.audit.result import SUSPECT_AGREEMENT, SliceRecord
from visaudit.findings import listed
from visaudit.studies.reliance.method.pool import MIN_PHOTOS

_TRUSTED_PER_CLASS, _TRUSTED_FOR_ALIGNMENT, _POOR_ALIGNMENT = 250, 500, 0.5


def cautions(
    outputs: ModelOutputs, plan: Plan, slices: Sequence[SliceRecord], alignment: Mapping[str, float] | None
) -> Iterator[str]:
    """Yield the report's warnings: about the model, the labels, the number of photos and the explanations."""
    yield from outputs.model.warnings
    yield from _about_labels(outputs, plan)
    tests = [(record["title"], record["reliance"]) for record in slices if record["kind"] != "confusion"]
    if copies := [title for title, test in tests if not test["tested"]]:
        yield f"Reliance was not tested in {listed(copies)}: near-copies leave under {MIN_PHOTOS} distinct photos."
    if few := [title for title, test in tests if MIN_PHOTOS <= test["distinct_photos"] < _TRUSTED_PER_CLASS]:
        yield (
            f"Too few photos to rule anything out in {listed(few)}. With under {_TRUSTED_PER_CLASS} in a class, "
            "only a strong reliance shows."
        )
    if alignment and len(outputs.images) < _TRUSTED_FOR_ALIGNMENT:
        yield f"Too few photos to trust the explanations: {_TRUSTED_FOR_ALIGNMENT} or more are advised."
    if alignment and (kept := alignment["prediction_kept"]) < _POOR_ALIGNMENT:
        yield f"Words account for only {kept:.0%} of the model's predictions, so the explanations are rough."


def _about_labels(outputs: ModelOutputs, plan: Plan) -> Iterator[str]:
    named = [match for match in plan.matches if match.named]
    claims = Counter(match.output for match in named)
    if guessed := [match.label for match in plan.matches if match.matched_by == "predictions"]:
        yield (
            f"No one class of the model has the name of {listed(guessed)}. Each was audited as the class that the "
            "model gives most of its photos, so its mistakes are unknown. Name the model's classes with --classes."
        )
    if unmatched := [match.label for match in plan.matches if match.output is None]:
        yield (
            f"No one class of the model has the name of {listed(unmatched)}, so those photos were grouped by "
            "prediction. Rename the labels, or name the model's classes with --classes."
        )
    if shared := [match.label for match in named if claims[match.output] > 1]:
        yield f"Several labels match the same class, and were pooled: {listed(shared)}."
    if not plan.matches:
        yield "The photos have no labels, so they were grouped by prediction. That hides why a class is missed."
    if odd := [match.label for match in named if match.agreement(outputs.predicted) < SUSPECT_AGREEMENT]:
        yield f"The model seldom agrees with the label {listed(odd)}. Check its classes and preprocessing."
