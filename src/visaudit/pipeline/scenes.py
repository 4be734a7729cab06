"""The demo's scenes, and their pin in `data.dvc`."""

import hashlib
import json
import sys
from pathlib import Path

from ruamel.yaml import YAML

from visaudit.data.scenes.generate import write_scenes
from visaudit.data.text import read_text
from visaudit.store.atomic import atomic_folder

SCENES = Path("data/scenes")


def ensure_scenes(root: Path) -> None:
    if not (root / SCENES).exists():
        with atomic_folder(root / SCENES) as folder:
            write_scenes(folder)


def folder_hash(folder: Path) -> str:
    """DVC's hash of a folder. DVC's own commands for this would rewrite the pin or fail on uncached data."""

    def md5(data: bytes) -> str:
        return hashlib.md5(data, usedforsecurity=False).hexdigest()

    files = sorted(path.relative_to(folder).as_posix() for path in folder.rglob("[!.]*") if path.is_file())
    listing = [{"md5": md5((folder / file).read_bytes()), "relpath": file} for file in files]
    return md5(json.dumps(listing).encode()) + ".dir"


def check_pin(root: Path) -> bool:
    """Whether the scenes are the pinned ones. If not, say so: no stage depends on the pin, so it stays as it is."""
    pinned = YAML(typ="safe").load(read_text(root / "data.dvc"))["outs"][0]["md5"]
    drawn = folder_hash(root / SCENES)
    if drawn != pinned:
        print(
            f"note: the scenes in {SCENES} ({drawn[:8]}) differ from those pinned in data.dvc ({pinned[:8]}). "
            "Carrying on with them, so numbers may differ a little. Another platform can draw them differently; "
            f"if they were edited or are from an older version, delete {SCENES} to redraw them.",
            file=sys.stderr,
        )
    return drawn == pinned
