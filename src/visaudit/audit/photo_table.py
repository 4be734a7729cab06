"""The table of every photo, which is stored as `photos.csv`."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from visaudit.audit.outputs import ModelOutputs
from visaudit.audit.plan import UNKNOWN, Plan
from visaudit.findings import Finding

_ROWS_AT_ONCE = 512


def photo_table(outputs: ModelOutputs, plan: Plan, findings: Sequence[Finding]) -> pd.DataFrame:
    """Return a row for each photo, in order of name, with a column for each finding, named by its id."""
    samples, model, truth = outputs.images.samples, outputs.model, plan.true_outputs()
    files = [sample.name for sample in samples]
    parts = np.array_split(outputs.features, len(files) // _ROWS_AT_ONCE + 1)
    table = pd.DataFrame(
        {
            "file": files,
            "label": [sample.label for sample in samples],
            "predicted": [plan.class_names[output] for output in outputs.predicted],
            "probability": np.concatenate([model.probabilities(model.logits(part)).max(axis=1) for part in parts]),
            "correct": pd.arrays.BooleanArray(truth == outputs.predicted, truth == UNKNOWN),
            "group": outputs.groups,
            **{finding.id: pd.array(list(map(finding.members.get, files)), dtype="boolean") for finding in findings},
        }
    ).sort_values("file")
    given = [samples[row].group for row in table.index]
    # Beside the user's own values, a bare number could pass for one of them.
    prefix = "ungrouped " * any(given)
    numbers = pd.factorize(table["group"])[0] + 1
    table["group"] = [value or f"{prefix}{number}" for value, number in zip(given, numbers, strict=True)]
    return table.reset_index(drop=True)
