"""Users' NumPy archives, read without unpickling."""

import difflib
import zipfile
import zlib
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from visaudit.errors import InputError, first_line


def read_npz(path: Path, required: Sequence[str], optional: Sequence[str] = ()) -> dict[str, NDArray[Any]]:
    """Return the named arrays of an .npz file. A missing required name, or a misspelt optional one, is refused."""
    if not path.is_file():
        raise InputError(f"there is no file {path}. Check the path")
    if not zipfile.is_zipfile(path):
        raise InputError(f"{path} is not a whole .npz archive. Save the arrays with numpy.savez")
    arrays = {}
    with path.open("rb") as file, np.lib.npyio.NpzFile(file, allow_pickle=False) as archive:
        if missing := [name for name in required if name not in archive]:
            held = ", ".join(archive.files[:12]) or "nothing"
            raise InputError(f"{path} lacks {', '.join(map(repr, missing))}. Add it; the file holds {held}")
        absent = [name for name in optional if name not in archive]
        for name in set(archive.files) - {*required, *optional}:
            if meant := difflib.get_close_matches(name, absent, 1, 0.85):
                raise InputError(f"{path} has '{name}', which would be ignored. Did you mean '{meant[0]}'?")
        for name in (*required, *(name for name in optional if name in archive)):
            try:
                arrays[name] = np.asarray(archive[name])
            except (ValueError, OSError, EOFError, zipfile.BadZipFile, zlib.error) as error:
                raise InputError(
                    f"cannot read '{name}' in {path} ({first_line(error)}). Save it again as plain numbers "
                    "or, for names, as numpy.array(names, dtype=str)"
                ) from error
    return arrays
