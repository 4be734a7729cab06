"""`visaudit.audit_leakage`."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from torch import Tensor

from visaudit.api.result import Result
from visaudit.errors import InputError
from visaudit.settings import DEFAULT_SEED
from visaudit.store.atomic import below
from visaudit.studies.leakage.arrays import given_arrays
from visaudit.studies.leakage.figures import draw
from visaudit.studies.leakage.method.results import Estimate
from visaudit.studies.leakage.run import run
from visaudit.studies.leakage.settings import DEFAULT_HEAD_INPUT, HeadInput, LeakageSettings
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
    head_input: HeadInput = DEFAULT_HEAD_INPUT,
    standard_features: ArrayLike | None = None,
    seed: int = DEFAULT_SEED,
) -> Result:
    """Test whether a concept bottleneck's scores say more about the label than its true concepts do.

    This is `visaudit leakage arrays` for NumPy arrays, tensors or pandas frames. The shapes below are for N images,
    k concepts and K classes.

    Args:
        features: What the concept heads see, as N × any.
        concept_scores: The predicted probability of each concept, as N × k.
        concept_labels: The true concepts, as N × k zeros and ones.
        labels: The class of each image, as N names or whole numbers.
        train: N booleans that mark the training rows. The others, at least 20, are held out.
        concept_names: A name for each concept. Those named `GROUP::VALUE` are corrected as a group.
        head_weight: The K × k weights of the linear label head, with rows in the order of the sorted labels. Without
            them, the scores are tested for a leak, but the model is not tested for using it.
        head_bias: The head's K biases, or N × K values that include what a side channel adds.
        head_input: The form of the scores that the head takes: "probabilities", "logits" or "binary".
        standard_features: The features of a backbone that was trained on the label alone, as N × any, to compare with.
        seed: The seed of the shuffles and of the bootstrap.

    Returns:
        A result whose `findings` has one row if the scores leak. Its other tables are `accuracy`, `score` and
        `purity`, and its `data` is the content of `leakage.json`.

    Raises:
        InputError: If an array has the wrong shape or values, or a class has no training rows.
    """
    given = {name: values for name, values in locals().items() if values is not None and name != "seed"}
    arrays = given_arrays({name: _as_array(name, values) for name, values in given.items()})
    result = run(arrays, LeakageSettings(), seed)
    measures, leak = result.measures, result.finding()
    purity = [{"measure": name, **pair._asdict()} for name, pair in measures.purity.items()]
    tables = {
        "findings": frame([asdict(leak)] if leak else [], "effect low high p_value"),
        "accuracy": _table(measures.static.accuracies),
        "score": _table(measures.static.scores),
        "purity": frame(purity, "measure value control"),
    }
    return Result(result.summary(), tables, result.record(), result.files() | below("figures", draw(result)))


def _table(estimates: Mapping[str, Estimate]) -> pd.DataFrame:
    return frame([{"of": name, **estimate._asdict()} for name, estimate in estimates.items()], "of value low high")


def _as_array(name: str, values: Any) -> NDArray[Any]:
    if isinstance(values, Tensor):
        values = values.detach().cpu()
        values = values.double() if values.is_floating_point() else values
    try:
        array = np.asarray(values)
        # pandas hands over text, and columns of mixed types, as objects.
        return np.array(array.tolist()) if array.dtype == object else array
    except ValueError as error:
        raise InputError(f"'{name}' is not a rectangular array. Give every row the same length") from error
