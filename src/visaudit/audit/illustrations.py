"""Gathers the photos that the page shows, with what it needs to show their predictions."""

from collections.abc import Mapping

import numpy as np

from visaudit.audit.explanations import Explainer
from visaudit.audit.outputs import ModelOutputs
from visaudit.audit.plan import Plan
from visaudit.audit.result import AuditResult, Illustrations, Photo
from visaudit.data.images import jpeg_bytes

_PHOTO_SIDE, _TOP_CLASSES = 288, 5


def illustrate(
    result: AuditResult, outputs: ModelOutputs, plan: Plan, explainer: Explainer | None, figures: Mapping[str, bytes]
) -> Illustrations:
    """Return the photos that the page shows as examples, and the effects of erasing concepts in them."""
    names = {
        example.file
        for finding in result.findings
        if not finding.swap
        for example in (*finding.examples_with, *finding.examples_without)
    }
    for subject in result.subjects:
        rules = [rule for rule in subject["explanations"] or () if rule["beats_random"]]
        names.update(rules[0]["examples"] if rules else subject["examples"])
    rows = np.array([row for row, sample in enumerate(outputs.images.samples) if sample.name in names], dtype=int)
    class_of = {
        match.label: plan.class_names[match.output]
        for match in plan.matches
        if match.named and match.output is not None
    }

    def photo(row: int) -> Photo:
        sample, model = outputs.images.samples[row], outputs.model
        chances = model.probabilities(model.logits(outputs.features[[row]]))[0]
        likeliest = np.argsort(-chances, kind="stable")[:_TOP_CLASSES]
        return Photo(
            sample.name,
            ", ".join(sorted({class_of.get(label, label) for label in sample.all_labels})) or None,
            [(plan.class_names[output], float(chances[output])) for output in likeliest],
            jpeg_bytes(sample.open(_PHOTO_SIDE), _PHOTO_SIDE),
        )

    ablation = None
    if explainer and len(rows):
        effects = explainer.ablation_effects(rows)
        class_names = [plan.class_names[output] for output in effects.classes]
        ablation = effects._replace(class_names=class_names, independent=outputs.model.independent)
    return Illustrations([photo(row) for row in rows], ablation, figures, class_names=plan.class_names)
