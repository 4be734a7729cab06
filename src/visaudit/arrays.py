"""Array types, and the checks that every study applies to arrays it is handed."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from visaudit.errors import InputError

Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.integer[Any]]
Bools = NDArray[np.bool_]


def require_shape(name: str, values: NDArray[Any], shape: tuple[int | None, ...]) -> None:
    """Refuse an empty array or one of another shape; `None` allows any length."""
    fits = values.ndim == len(shape) and all(
        wanted in (None, found) for wanted, found in zip(shape, values.shape, strict=True)
    )
    if not fits:
        expected = ", ".join("any" if length is None else str(length) for length in shape)
        raise InputError(f"'{name}' has shape {values.shape}, but should have shape ({expected})")
    if values.size == 0:
        raise InputError(f"'{name}' is empty: it has shape {values.shape}")


def finite_floats(name: str, values: ArrayLike, shape: tuple[int | None, ...]) -> Floats:
    """Return `values` as float64, or refuse them unless they are finite numbers of the right shape."""
    array = np.asarray(values)
    if array.dtype.kind not in "biuf":
        raise InputError(f"'{name}' holds {array.dtype} values; save it as real numbers")
    require_shape(name, array, shape)
    bad = np.argwhere(~np.isfinite(array))
    if len(bad):
        raise InputError(f"'{name}' has a NaN or infinite value in row {bad[0, 0]}; remove or replace it")
    return np.ascontiguousarray(array, dtype=np.float64)


def booleans(name: str, values: ArrayLike, shape: tuple[int | None, ...]) -> Bools:
    """Return `values` as booleans, or refuse them unless they are zeros and ones of the right shape."""
    array = finite_floats(name, values, shape)
    bad = np.argwhere((array != 0) & (array != 1))
    if len(bad):
        raise InputError(f"'{name}' should hold only 0 and 1 (or booleans), but row {bad[0, 0]} has {array[*bad[0]]:g}")
    return array.astype(bool)


def unit_rows(matrix: Floats) -> Floats:
    """Return the matrix with each row scaled to length one. Rows of zeros stay zero."""
    lengths = np.linalg.norm(matrix, axis=-1, keepdims=True)
    return matrix / np.where(lengths > 0, lengths, 1)
