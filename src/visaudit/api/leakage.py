"""`visaudit.audit_leakage`."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from torch import Tensor

from visaudit.api.result import Result, gather, scratch_folder
from visaudit.store.formats import LEAKAGE
from visaudit.studies.leakage.arrays import leakage_arrays
from visaudit.studies.leakage.settings import LeakageSettings
from visaudit.studies.result import frame


def audit_leakage(
    features: ArrayLike,
    concept_scores: ArrayLike,
    concept_labels: ArrayLike,
    labels: ArrayLike,
    train: ArrayLike,
    *,
    concept_names: Sequence[str] | None = None,
    head_weight: ArrayLike | None = None,
    head_bias: ArrayLike | None = None,
    head_input: Literal["probabilities", "logits", "binary"] = "probabilities",
    standard_features: ArrayLike | None = None,
    seed: int = 0,
) -> Result:
    """Does this concept bottleneck tell the truth? As `visaudit leakage arrays`, with arrays, tensors or frames."""
    arrays = {name: _plain(values) for name, values in locals().items() if values is not None and name != "seed"}
    with scratch_folder() as inputs, scratch_folder() as out:
        np.savez(inputs / "arrays.npz", **arrays)
        text = leakage_arrays(inputs / "arrays.npz", out, LeakageSettings(), seed)
        data = LEAKAGE.read_json(out / "leakage.json")
        test = data["soft_scores_test"]
        leak = {
            "effect": test["accuracy_with_scores"] - test["accuracy_true"],
            "interval": test["gain_interval"],
            **test,
        }

        def estimates(values: Mapping[str, float]) -> pd.DataFrame:
            rows = [{"of": name, "value": value, "interval": data["intervals"][name]} for name, value in values.items()]
            return frame(rows, "of value low high")

        tables = {
            "findings": frame([leak] * bool(data["soft_scores_leak"]), "effect low high p_value"),
            "accuracy": estimates(data["accuracy"] | {"true_concept_accuracy": data["true_concept_accuracy"]}),
            "score": estimates({"score": data["score"]} | data["controls"] | data["comparisons"]),
            "purity": frame(
                [{"measure": name, **own} for name, own in data["purity"].items()], "measure value control"
            ),
        }
        return gather(out, text, tables, data)


def _plain(values: Any) -> Any:
    if isinstance(values, Tensor):
        values = values.detach().cpu()
        values = values.double() if values.is_floating_point() else values
    array = np.asarray(values)
    # pandas hands over text, and mixed columns, as objects, which could only be pickled.
    return np.array(array.tolist()) if array.dtype == object else array
