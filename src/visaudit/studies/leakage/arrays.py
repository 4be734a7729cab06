"""Leakage in a bottleneck that a user built elsewhere and saved as arrays."""

from pathlib import Path

from visaudit.data.npz import read_npz
from visaudit.data.photos import printable
from visaudit.store.atomic import atomic_entries, require_writable_folder
from visaudit.store.files import file_hash
from visaudit.store.formats import Embedded
from visaudit.studies.leakage.figures.all import OPTIONAL_FILES, report_leakage
from visaudit.studies.leakage.measures import OPTIONAL_ARRAYS, REQUIRED_ARRAYS
from visaudit.studies.leakage.results import write_leakage
from visaudit.studies.leakage.settings import LeakageSettings


def read_arrays(path: Path) -> Embedded:
    arrays, name = read_npz(path, REQUIRED_ARRAYS, OPTIONAL_ARRAYS), printable(path.name)
    return Embedded(arrays, {"subject": {"file": name, "sha256": file_hash(path)}, "source": name})


def leakage_arrays(path: Path, out: Path, settings: LeakageSettings, seed: int) -> str:
    """Write `leakage.json` and its figures, and return the verdict."""
    require_writable_folder(out)
    embedded = read_arrays(path)
    with atomic_entries(out, OPTIONAL_FILES) as scratch:
        write_leakage(scratch, embedded, settings, seed)
        summary = report_leakage(scratch, scratch / "figures")
    return f"{summary}\nWritten to {out}"
