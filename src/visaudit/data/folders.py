"""Datasets with one folder per class, such as EuroSAT and Imagenette."""

from collections.abc import Mapping
from pathlib import Path

from visaudit.data.images import image_files, natural_order
from visaudit.data.imageset import ImageSet, Sample
from visaudit.errors import InputError


def load_class_folders(root: Path, rename: Mapping[str, str] | None = None) -> ImageSet:
    """Load `root/CLASS/*`, or `root/train/CLASS/*` beside `val` or `test`. `rename` maps folders to names."""
    rename = rename or {}
    parts: dict[Path, bool | None] = {root: None}
    if (root / "train").is_dir():
        held_out = [root / name for name in ("val", "test") if (root / name).is_dir()]
        parts = {root / "train": True, held_out[0]: False} if held_out else {root / "train": None}
    samples = [
        Sample(path.relative_to(root).as_posix(), path, rename.get(folder.name, folder.name), train)
        for part, train in parts.items()
        for folder in sorted(part.glob("[!.]*/"), key=natural_order)
        for path in image_files(folder)
    ]
    if not samples:
        raise InputError(f"no images in class folders under {root}. It should hold one folder per class")
    return ImageSet(tuple(samples), tuple(dict.fromkeys(str(sample.label) for sample in samples)))
