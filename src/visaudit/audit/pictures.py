"""The photos that the report shows, with what it needs to show their predictions."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from visaudit.audit.explanations import Explainer
from visaudit.audit.passes import ModelOutputs
from visaudit.audit.plan import Plan
from visaudit.audit.report.page import AblationEffects, Photo
from visaudit.data.encoding import jpeg_bytes

_PHOTO_SIDE, _TOP = 288, 5


def pictures(
    report: Mapping[str, Any], seen: ModelOutputs, plan: Plan, explainer: Explainer | None
) -> tuple[list[Photo], AblationEffects | None]:
    names = {
        own["file"] for f in report["findings"] for side in ("with", "without") for own in f.get(f"examples_{side}", ())
    }
    for subject in report["subjects"]:
        names.update(subject["examples"], *(rule["examples"] for rule in subject["explanations"] or ()))
    rows = np.array([row for row, sample in enumerate(seen.images.samples) if sample.name in names], dtype=int)
    labels = {
        folder.label: plan.class_names[folder.output]
        for folder in plan.folders
        if folder.named and folder.output is not None
    }
    photos = []
    for row in rows:
        sample, chances = seen.images.samples[row], seen.model.probabilities(seen.model.logits(seen.outputs[[row]]))[0]
        top = [
            (plan.class_names[output], float(chances[output])) for output in np.argsort(-chances, kind="stable")[:_TOP]
        ]
        jpeg = jpeg_bytes(sample.open(_PHOTO_SIDE), _PHOTO_SIDE)
        photos.append(Photo(sample.name, labels.get(sample.label or "", sample.label), top, jpeg))
    if not explainer or not len(rows):
        return photos, None
    board = explainer.switchboard(rows)
    return photos, board._replace(
        class_names=[plan.class_names[own] for own in board.classes], independent=seen.model.independent
    )
