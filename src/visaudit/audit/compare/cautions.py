"""Warns where two audits differ in more than the model, since that can also make a finding come or go."""

from collections.abc import Iterator

from visaudit.audit.result import AuditResult
from visaudit.findings import listed

_OPTIONS = ("encoder", "encoder_size", "level", "min_effect", "groups")


def cautions(old: AuditResult, new: AuditResult) -> Iterator[str]:
    """Yield a sentence or two for each thing that limits the comparison."""
    for name, audit in (("first", old), ("second", new)):
        if fault := audit.model_fault:
            yield f"In the {name} audit, {fault}. Check its classes and preprocessing."
    if old == new:
        yield "The two reports are identical. Check that each audit was written to a folder of its own."
    elif old.model == new.model and old.model["weights_hash"]:
        yield "Both audits name the same model and weights, so differences may come from the photos, options or chance."
    if dropped := sorted(_tested_classes(old) - _tested_classes(new)):
        yield f"Only the first audit tested within {listed(dropped)}, so a regression there could be missed."
    if old.swaps and not new.swaps:
        yield "Only the first audit ran swap tests, so a new shortcut in every photo of a class would be missed."
    if any(old.images[fact] != new.images[fact] for fact in ("name", "photos")):
        yield (
            "The audits' photos differ in their folder or number. A finding can come or go with the photos, as when "
            "one set shows no snow. To compare two models, audit both on the same photos."
        )
    changed = [
        f"--{option.replace('_', '-')}" for option in _OPTIONS if old.settings.get(option) != new.settings.get(option)
    ]
    if changed:
        yield f"The audits differ in {', '.join(changed)}, which can change what is found."


def _tested_classes(audit: AuditResult) -> set[str]:
    return {subject["class"] for subject in audit.subjects if subject["reliance"]["tested"]}
