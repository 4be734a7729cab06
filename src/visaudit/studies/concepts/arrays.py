"""Reads probe sets that a user prepared in any framework and saved as arrays."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from visaudit.arrays import booleans, finite_floats, require_shape
from visaudit.data.class_names import distinct_names
from visaudit.data.npz import read_npz
from visaudit.errors import InputError
from visaudit.studies.concepts.inputs import as_probe_set, require_comparable
from visaudit.studies.concepts.method.groups import require_known_classes
from visaudit.studies.concepts.method.probe_set import OTHER, ConceptLabels, ProbeSet, Regions
from visaudit.studies.concepts.settings import ConceptsSettings

_REQUIRED = ("features", "weight", "bias", "concept_labels", "concept_names")
_OPTIONAL = ("class_names", "labels", "train", "maps", "masks")


def read_arrays(files: Mapping[str, Path], settings: ConceptsSettings, seed: int) -> list[ProbeSet]:
    """Read and check a probe set from each named `.npz` file."""
    arrays = {name: read_npz(path, _REQUIRED, _OPTIONAL) for name, path in files.items()}
    _require_one_head(arrays)
    probes = [_probe_set(name, stored, settings, seed) for name, stored in arrays.items()]
    require_comparable(probes, settings)
    return probes


def _require_one_head(arrays: Mapping[str, Mapping[str, NDArray[Any]]]) -> None:
    for part, shape in (("weight", (None, None)), ("bias", (None,))):
        first, *others = (finite_floats(part, stored[part], shape) for stored in arrays.values())
        if any(other.shape != first.shape or not np.allclose(other, first, atol=1e-5) for other in others):
            raise InputError(f"{' and '.join(map(repr, arrays))} differ in '{part}'. Save both from the same model")


def _probe_set(name: str, arrays: Mapping[str, NDArray[Any]], settings: ConceptsSettings, seed: int) -> ProbeSet:
    features = finite_floats("features", arrays["features"], (None, None))
    weight = finite_floats("weight", arrays["weight"], (None, features.shape[1]))
    bias = finite_floats("bias", arrays["bias"], (len(weight),))
    if len(weight) == 1:  # A single output counts as two classes, the second being the one that it scores.
        weight, bias = np.vstack([0 * weight, weight]), np.r_[0, bias]
    rows, outputs = len(features), len(weight)
    truth = booleans("concept_labels", arrays["concept_labels"], (rows, None))
    names = _names("concept_names", arrays["concept_names"], truth.shape[1])
    unnamed = np.array([f"class {index}" for index in range(outputs)])
    class_names = distinct_names(
        [[name] for name in _names("class_names", arrays.get("class_names", unnamed), outputs)]
    )
    require_known_classes(settings.groups, class_names)
    classes = finite_floats("labels", arrays.get("labels", np.full(rows, OTHER)), (rows,))
    if not np.isin(classes, np.arange(OTHER, outputs)).all():
        raise InputError(
            f"'labels' should hold rows of 'weight', from 0 to {outputs - 1}, or -1 for unknown. Correct it"
        )
    train = booleans("train", arrays["train"], (rows,)) if "train" in arrays else None
    regions, labels = _regions(arrays, rows, names), ConceptLabels.build(name, names, truth, train, settings, seed)
    return as_probe_set(
        labels, features, weight, features @ weight.T + bias, class_names, classes.astype(int), regions, settings
    )


def _names(name: str, values: NDArray[Any], count: int) -> list[str]:
    require_shape(name, values, (count,))
    return [value.decode(errors="replace") if isinstance(value, bytes) else str(value) for value in values.tolist()]


def _regions(arrays: Mapping[str, NDArray[Any]], rows: int, names: list[str]) -> Regions | None:
    if ("maps" in arrays) != ("masks" in arrays):
        raise InputError("NetDissect needs both 'maps' and 'masks'. Add the other, or remove this one")
    if "maps" not in arrays:
        return None
    masks = arrays["masks"]
    require_shape("masks", masks, (rows, len(names), None, None))
    masks = masks if masks.dtype == bool else booleans("masks", masks, masks.shape)
    return Regions(
        finite_floats("maps", arrays["maps"], (rows, None, None, None)),
        lambda row: {name: mask for name, mask in zip(names, masks[row], strict=True) if mask.any()},
    )
