"""The table of every photo, which is stored as `photos.csv`."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from visaudit.audit.outputs import ModelOutputs
from visaudit.audit.plan import UNKNOWN, Plan
from visaudit.findings import Finding
from visaudit.models.class_model import LIKELY

_ROWS_AT_ONCE = 512


def photo_table(outputs: ModelOutputs, plan: Plan, findings: Sequence[Finding]) -> pd.DataFrame:
    """Return a row for each photo, in order of name, with a column for each finding, named by its id."""
    samples, model = outputs.images.samples, outputs.model
    answers = _several_answers(outputs, plan) if plan.multi_label else _one_answer(outputs, plan)
    files = [sample.name for sample in samples]
    parts = np.array_split(outputs.features, len(files) // _ROWS_AT_ONCE + 1)
    table = pd.DataFrame(
        {
            "file": files,
            "label": answers.pop("label"),
            "predicted": answers.pop("predicted"),
            "probability": np.concatenate([model.probabilities(model.logits(part)).max(axis=1) for part in parts]),
            "correct": answers.pop("correct"),
            "group": outputs.groups,
            **{finding.id: pd.array(list(map(finding.members.get, files)), dtype="boolean") for finding in findings},
            **answers,
        }
    ).sort_values("file")
    given = [samples[row].group for row in table.index]
    # Beside the user's own values, a bare number could pass for one of them.
    prefix = "ungrouped " * any(given)
    numbers = pd.factorize(table["group"])[0] + 1
    table["group"] = [value or f"{prefix}{number}" for value, number in zip(given, numbers, strict=True)]
    return table.reset_index(drop=True)


def _one_answer(outputs: ModelOutputs, plan: Plan) -> dict[str, Any]:
    truth = plan.true_outputs()
    return {
        "label": [sample.label for sample in outputs.images.samples],
        "predicted": [plan.class_names[output] for output in outputs.predicted],
        "correct": pd.arrays.BooleanArray(truth == outputs.predicted, truth == UNKNOWN),
    }


def _several_answers(outputs: ModelOutputs, plan: Plan) -> dict[str, Any]:
    """Return the labels and the likely classes as lists, and the probability of each class that is a label."""
    rows, classes = np.arange(len(outputs.images)), sorted(plan.classes, key=lambda group: group.output)
    chances = outputs.probabilities(rows, np.array([group.output for group in classes], dtype=int))
    present = np.array([np.isin(rows, group.rows) for group in classes]).reshape(len(classes), len(rows)).T
    likely = chances >= LIKELY
    return {
        "label": ["|".join(sorted(sample.all_labels)) for sample in outputs.images.samples],
        "predicted": ["|".join(sorted(classes[at].name for at in np.flatnonzero(row))) for row in likely],
        "correct": pd.array((likely == present).all(axis=1), dtype="boolean"),
        **{f"probability of {group.name}": column for group, column in zip(classes, chances.round(12).T, strict=True)},
    }
