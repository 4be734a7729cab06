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
    """Draw the scenes, unless they are already there."""
    if not (root / SCENES).exists():
        with atomic_folder(root / SCENES) as folder:
            write_scenes(folder)


def folder_hash(folder: Path) -> str:
    """Return DVC's hash of a folder. DVC's commands for this would rewrite the pin or fail on uncached data."""

    def md5(data: bytes) -> str:
        return hashlib.md5(data, usedforsecurity=False).hexdigest()

    files = sorted(path.relative_to(folder).as_posix() for path in folder.rglob("[!.]*") if path.is_file())
    listing = [{"md5": md5((folder / file).read_bytes()), "relpath": file} for file in files]
    return md5(json.dumps(listing).encode()) + ".dir"


def scenes_are_pinned(root: Path) -> bool:
    """Return whether the scenes are exactly those that `data.dvc` pins."""
    pinned = YAML(typ="safe").load(read_text(root / "data.dvc"))["outs"][0]["md5"]
    return folder_hash(root / SCENES) == pinned


def mention_unpinned_scenes(root: Path) -> None:
    """Warn if the scenes differ from the pin. No stage depends on `data.dvc`, as DVC would silently rewrite it."""
    if not scenes_are_pinned(root):
        print(
            f"note: the scenes in {SCENES} differ from those pinned in data.dvc. Carrying on with them, so numbers "
            "may differ a little. Another platform can draw them differently; if they were edited or come from an "
            f"older version, delete {SCENES} to redraw them.",
            file=sys.stderr,
        )
