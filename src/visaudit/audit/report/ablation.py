"""Chooses the concepts that the photo viewer offers for each photo, and packs their effects for its script."""

import base64
from typing import Any

import numpy as np
from scipy.special import expit, softmax

from visaudit.arrays import Floats
from visaudit.audit.result import AblationEffects, AuditResult

MOST_CONCEPTS = 32  # More than people can weigh at once.


def packed_ablation(result: AuditResult) -> dict[str, Any] | None:
    """Give each photo the concepts that its explanations name, and those that most move its predicted class."""
    if (ablation := result.illustrations.ablation) is None:
        return None
    named: dict[str, list[int]] = {}
    rules = (rule for subject in result.subjects for rule in subject["explanations"] or () if rule["beats_random"])
    for rule in rules:
        for file in rule["examples"]:
            named.setdefault(file, []).extend(map(ablation.concept_names.index, rule["positive"] + rule["negative"]))
    chosen = []
    for row, photo in enumerate(result.illustrations.photos):
        largest_first = np.argsort(-np.abs(_probability_changes(ablation, row)), kind="stable").tolist()
        columns = list(dict.fromkeys([*named.get(photo.name, ()), *largest_first]))[:MOST_CONCEPTS]
        chosen.append(sorted(columns, key=largest_first.index))
    used = np.unique(chosen)
    return {
        "classes": list(ablation.class_names),
        "concepts": [ablation.concept_names[column] for column in used],
        "independent": ablation.independent,
        "chosen": np.searchsorted(used, chosen).tolist(),
        "logits": _float32(ablation.logits),
        "strengths": _float32(np.take_along_axis(ablation.strengths, np.array(chosen), axis=1)),
        "drops": _float32(ablation.drops[:, used].T),
    }


def _probability_changes(ablation: AblationEffects, row: int) -> Floats:
    """Return what erasing each concept alone adds to the probability of one photo's predicted class."""
    logits = ablation.logits[row].astype(np.float64)
    cases = np.vstack([logits, logits - (ablation.strengths[row] * ablation.drops).T])
    probabilities = (expit(cases) if ablation.independent else softmax(cases, axis=1))[:, logits.argmax()]
    return probabilities[1:] - probabilities[0]


def _float32(values: Floats) -> str:
    return base64.b64encode(np.ascontiguousarray(values, dtype="<f4").tobytes()).decode()
