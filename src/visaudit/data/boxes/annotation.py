"""What the readers of boxes share: one photo's annotation, and the pairing of photos with a file each."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import takewhile
from pathlib import Path
from typing import NamedTuple

from visaudit.data.imageset import Box
from visaudit.data.layouts import CONTAINERS
from visaudit.errors import InputError

_UNTELLING_FOLDERS = {*CONTAINERS, "labels", "annotations", "annotation", "annots", "xml", "xmls"}


@dataclass
class Annotation:
    """The objects in one photo, as its file gives them.

    Attributes:
        size: The width and height of the image that the boxes were drawn on, where the file says.
        in_shares: Whether the boxes are in shares of the upright photo's width and height, instead of in pixels.
        boxes: The objects.
        ignored: The crowds and the objects that are marked as difficult.
    """

    size: tuple[float, float] | None = None
    in_shares: bool = False
    boxes: list[Box] = field(default_factory=list)
    ignored: list[Box] = field(default_factory=list)


class Annotations(NamedTuple):
    """The annotation of each photo that has one, the files that they came from, and how many had no photo."""

    photos: dict[Path, Annotation]
    class_names: Sequence[str]
    files: Sequence[Path]
    without_photo: int = 0


def box_between(name: str, left: float, top: float, right: float, bottom: float) -> Box:
    """Return the box with these corners, or raise `ValueError` if there is no such box."""
    if not all(map(math.isfinite, (left, top, right, bottom))) or right < left or bottom < top:
        raise ValueError(f"a box of '{name}' has a negative or missing width or height")
    return Box(name, left, top, right - left, bottom - top)


def stated_size(width: str | float | None, height: str | float | None) -> tuple[float, float] | None:
    """Return the size that a file states. Some tools write 0 when they do not know it."""
    size = float(width or 0), float(height or 0)
    return size if all(0 < side < math.inf for side in size) else None


def pair_by_stem(photos: Sequence[Path], files: Sequence[Path]) -> Mapping[Path, Path]:
    """Return, for each photo that has one, the file with its name, such as labels/val/1.txt for images/val/1.jpg."""

    real = {folder: folder.resolve().parts for folder in {path.parent for path in (*photos, *files)}}

    def place(path: Path) -> tuple[str, ...]:
        parts = (*real[path.parent], path.stem)
        return (parts[-1], *(part for part in parts[-2::-1] if part.lower() not in _UNTELLING_FOLDERS))

    photo_places, file_places = {photo: place(photo) for photo in photos}, {place(file): file for file in files}
    pairs = [(photo, file_places[where]) for photo, where in photo_places.items() if where in file_places]
    if not pairs:  # The files lie in a tree of their own, so the nearest folders decide.
        by_stem: defaultdict[str, list[tuple[str, ...]]] = defaultdict(list)
        for where in file_places:
            by_stem[where[0]].append(where)
        shared = {
            (photo, file_places[other]): len(list(takewhile(bool, map(str.__eq__, where, other))))
            for photo, where in photo_places.items()
            for other in by_stem[where[0]]
        }
        most = max(shared.values(), default=0)
        pairs = [pair for pair, count in shared.items() if count == most]
    partner: dict[Path, Path] = {}
    for photo, file in pairs:
        for one, other in ((photo, file), (file, photo)):
            if partner.setdefault(one, other) != other:
                raise InputError(f"{one} could belong with {partner[one]} or with {other}. Remove or rename one")
    return dict(pairs)
