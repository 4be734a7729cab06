"""The named arrays that describe a bottleneck, whether they come from a file, a caller or our own models."""

import hashlib
import io
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from visaudit.data.npz import read_npz
from visaudit.data.photos import printable
from visaudit.errors import InputError
from visaudit.store.files import file_hash
from visaudit.store.formats import Embedded
from visaudit.studies.leakage.method.problem import LeakageProblem

_REQUIRED = ("features", "concept_scores", "concept_labels", "labels", "train")
_OPTIONAL = ("concept_names", "head_weight", "head_bias", "head_input", "standard_features")


def read_arrays(path: Path) -> Embedded:
    """Read the arrays of a bottleneck that was built elsewhere from an .npz file."""
    return _named(read_npz(path, _REQUIRED, _OPTIONAL), printable(path.name), file_hash(path))


def given_arrays(arrays: Mapping[str, NDArray[Any]]) -> Embedded:
    """Take a caller's arrays. They are identified by the hash of the file that `numpy.savez` would make of them."""
    if missing := [name for name in _REQUIRED if name not in arrays]:
        raise InputError(f"the call lacks {', '.join(map(repr, missing))}. Add it")
    if mixed := [name for name, values in arrays.items() if values.dtype == object]:
        raise InputError(
            f"cannot read '{mixed[0]}', which holds Python objects. Give it as plain numbers "
            "or, for names, as numpy.array(names, dtype=str)"
        )
    np.savez(archive := io.BytesIO(), allow_pickle=False, **arrays)
    return _named(dict(arrays), "arrays.npz", hashlib.sha256(archive.getbuffer()).hexdigest())


def as_problem(embedded: Embedded, probe_c: float, prefix: str = "") -> LeakageProblem:
    """Check the arrays and return them as a problem. One whose name starts with `prefix` replaces the one without."""
    named = embedded.arrays | {
        name.removeprefix(prefix): values for name, values in embedded.arrays.items() if name.startswith(prefix)
    }
    given: dict[str, Any] = {name: named[name] for name in (*_REQUIRED, *_OPTIONAL) if name in named}
    given.setdefault("concept_names", embedded.details.get("concepts"))
    return LeakageProblem.checked(**given, probe_c=probe_c)


def _named(arrays: dict[str, NDArray[Any]], name: str, sha256: str) -> Embedded:
    return Embedded(arrays, {"subject": {"file": name, "sha256": sha256}, "source": name})
