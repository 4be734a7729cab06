"""FIND's part of the `data` stage."""

from collections.abc import Mapping
from pathlib import Path

from visaudit.store.files import tree_hash
from visaudit.studies.find.records import copy_records


def prepare(paths: Mapping[str, Path], out: Path) -> dict[str, object]:
    """Copy the official records if the profile names them, and describe the copy."""
    if "official" not in paths:
        return {}
    count = copy_records(paths["official"], out)
    return {"official": {"functions": count, "note": "", "sha256": tree_hash(out)}}
