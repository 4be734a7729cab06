"""Leakage in a bottleneck that a user built elsewhere and saved as arrays."""

from pathlib import Path

from visaudit.audits.leakage_measures import OPTIONAL_ARRAYS, REQUIRED_ARRAYS
from visaudit.audits.leakage_results import write_leakage
from visaudit.data.npz import read_npz
from visaudit.leakage.settings import LeakageSettings
from visaudit.report.leakage.all import report_leakage
from visaudit.store.atomic import atomic_entries, require_writable_folder
from visaudit.store.files import file_hash
from visaudit.store.formats import Embedded


def leakage_arrays(path: Path, out: Path, settings: LeakageSettings, seed: int) -> str:
    """Write `leakage.json` and its figures, and return the verdict."""
    require_writable_folder(out)
    arrays = read_npz(path, REQUIRED_ARRAYS, OPTIONAL_ARRAYS)
    details = {"subject": {"file": path.name, "sha256": file_hash(path)}, "source": path.name}
    with atomic_entries(out) as scratch:
        write_leakage(scratch, Embedded(arrays, details), settings, seed)
        summary = report_leakage(scratch, scratch / "figures")
    return f"{summary}\nWritten to {out}"
