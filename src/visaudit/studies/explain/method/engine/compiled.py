"""The decorator that compiles the engine's loops with Numba."""

import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import numba

_Function = TypeVar("_Function", bound=Callable[..., Any])

# Numba notices a change only in a function's own file, and would go on using stale code from its callees.
_FOLDER = Path(__file__).parent
_SOURCES = hashlib.sha256(b"".join(path.read_bytes() for path in sorted(_FOLDER.glob("*.py")))).hexdigest()
_CACHE = Path(numba.config.CACHE_DIR or _FOLDER / "__pycache__") / f"engine-{_SOURCES[:12]}"


def compiled(function: _Function) -> _Function:
    """Compile a function to machine code that is kept on disk and releases the GIL, so that threads can run it."""
    usual, numba.config.CACHE_DIR = numba.config.CACHE_DIR, str(_CACHE)
    try:
        return numba.njit(function, cache=True, nogil=True, error_model="numpy", fastmath={"contract"})
    finally:
        numba.config.CACHE_DIR = usual
