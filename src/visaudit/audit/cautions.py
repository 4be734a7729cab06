"""What a reader must know before trusting an audit."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

from visaudit.audit.outputs import ModelOutputs
from visaudit.audit.plan import Plan
from visaudit.audit.result import SUSPECT_AGREEMENT, SliceRecord
from visaudit.data.groups import copies_across_classes
from visaudit.findings import listed
from visaudit.studies.reliance.method.pool import MIN_PHOTOS

_POOR_ALIGNMENT = 0.5
_LISTED_SETS, _LISTED_COPIES = 10, 4


def cautions(
    outputs: ModelOutputs, plan: Plan, slices: Sequence[SliceRecord], alignment: Mapping[str, float] | None
) -> Iterator[str]:
    """Yield the report's warnings about the labels, the photos, the words and the explanations."""
    yield from _about_labels(plan)
    yield from _about_copies(outputs)
    tests = [(record["title"], record["reliance"]) for record in slices if record["kind"] != "confusion"]
    if copies := [title for title, test in tests if not test["tested"]]:
        yield (
            f"Reliance was not tested in {listed(copies)}: near-copies and groups leave under {MIN_PHOTOS} "
            "distinct photos."
        )
    if unsuited := [title for title, test in tests if test.get("words_suit") is False]:
        yield (
            f"The built-in words do not suit the photos of {listed(unsuited)}, so a reliance there may get no name. "
            "Give phrases from your field with --words."
        )
    if alignment and (kept := alignment["prediction_kept"]) < _POOR_ALIGNMENT:
        yield f"Words account for only {kept:.0%} of the model's predictions, so the explanations are rough."


def _about_copies(outputs: ModelOutputs) -> Iterator[str]:
    """Warn of near-copies with different labels. Only photos that share a group can be such, so most audits skip it."""
    samples, labels = outputs.images.samples, dict[int, set[str]]()
    for sample, group in zip(samples, outputs.groups.tolist(), strict=True):
        if sample.label is not None:
            labels.setdefault(group, set()).add(sample.label)
    if all(len(shared) == 1 for shared in labels.values()):
        return
    if mixed := copies_across_classes(samples, outputs.embeddings, outputs.thumbnails):
        sets = [
            " = ".join(f"{sample.name} ({sample.label})" for sample in same[:_LISTED_COPIES])
            + " = ..." * (len(same) > _LISTED_COPIES)
            for same in mixed[:_LISTED_SETS]
        ]
        more = f"; and {len(mixed) - _LISTED_SETS:,} more sets" if len(mixed) > _LISTED_SETS else ""
        yield (
            f"Some near-copies have different labels: {'; '.join(sets)}{more}. Correct the labels, or remove the "
            "copies. In photos.csv they share a group."
        )


def _about_labels(plan: Plan) -> Iterator[str]:
    named = [match for match in plan.matches if match.named]
    claims = Counter(match.output for match in named)
    if guessed := [match.label for match in plan.matches if match.matched_by == "predictions"]:
        yield (
            f"No one class of the model has the name of {listed(guessed)}. Each was audited as the class that the "
            "model gives most of its photos, so its mistakes are unknown. Name the model's classes with --classes."
        )
    if unmatched := [match.label for match in plan.matches if match.output is None]:
        fate = "so no test covers that" if plan.multi_label else "so those photos were grouped by prediction"
        yield (
            f"No one class of the model has the name of {listed(unmatched)}, {fate}. Name the model's classes with "
            "--classes, or say which a label means with --label-map."
        )
    if shared := [match.label for match in named if claims[match.output] > 1]:
        yield f"Several labels match the same class, and were pooled: {listed(shared)}."
    if not plan.matches:
        yield "The photos have no labels, so they were grouped by prediction. That hides why a class is missed."
    # Among several labels, rare ones are usual, and are often missed.
    common = [match for match in named if len(match.rows) >= MIN_PHOTOS or not plan.multi_label]
    if odd := [match.label for match in common if (match.agreement or 0) < SUSPECT_AGREEMENT]:
        yield f"The model seldom agrees with the label {listed(odd)}. Check its classes and preprocessing."
