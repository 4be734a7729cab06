"""Reads classes and splits from the folders that photos lie in."""

import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from visaudit.data.imageset import Sample

_SPLIT = re.compile(
    r"(^|[\W_])((?P<train>train(ing)?)|val(id(ation)?)?|test(ing)?|eval(uation)?|dev|pred|h[eo]ld[\W_]?out|trainval"
    r"|(fold|split)(?=[\W_]?[0-9]+$))(set)?($|[\W_0-9])",
    re.IGNORECASE,
)
CONTAINERS = {"images", "image", "imgs", "img", "jpegimages", "photos", "pictures", "data"}
_ANNOTATIONS = re.compile(r"masks?|annotations?|labels|trimaps|segmentation\w*", re.IGNORECASE)
_OUTPUTS = re.compile(r"(out(puts?)?|results?|runs?|figures|plots|logs|audit|reports?)([\W_0-9].*)?", re.IGNORECASE)
_Folders = tuple[str, ...]


class Layout(NamedTuple):
    """The photos with the class and split that their folders give, and the images that are not part of the set."""

    samples: list[Sample]
    left_out: dict[Path, str]


def read_layout(root: Path, files: Sequence[Path]) -> Layout:
    """Take as the class the first folder that tells photos apart, other than a split. "train" can be either."""
    folders = {file: file.relative_to(root).parts[:-1] for file in files}
    train: dict[Path, bool] = {}
    left_out: dict[Path, str] = {}
    while True:
        below: defaultdict[str, list[_Folders]] = defaultdict(list)
        for path in filter(None, folders.values()):
            below[path[0]].append(path[1:])
        if foreign := _foreign_folders(below):
            left_out |= {file: foreign[path[0]] for file, path in folders.items() if path and path[0] in foreign}
            folders = {file: path for file, path in folders.items() if file not in left_out}
            continue
        if not (wrappers := _wrapper_folders(below)):
            break
        for file, path in folders.items():
            if path and path[0] in wrappers:
                folders[file] = path[wrappers[path[0]] :]
                if len(wrappers) > 1:
                    train.setdefault(file, bool(is_training(path[0])))
    classed = any(folders.values())
    if len({part for file, part in train.items() if file in folders and (folders[file] or not classed)}) < 2:
        train = {}  # A split needs both of its parts, with classes in both if there are any.
    samples = [
        Sample(file.relative_to(root).as_posix(), file, path[0] if path else None, train.get(file))
        for file, path in folders.items()
    ]
    return Layout(samples, left_out)


def is_training(name: str) -> bool | None:
    """Return whether a folder's name is that of a training split, or None if it names no split."""
    return bool(split["train"]) if (split := _SPLIT.search(name)) else None


def _children(paths: list[_Folders]) -> set[str]:
    return {path[0] for path in paths if path}


def _splits_with_classes(below: dict[str, list[_Folders]]) -> set[str]:
    """Return the folders that are splits because they hold class folders, or the same ones as such a split."""
    inside = {top: _children(paths) for top, paths in below.items()}
    named = {
        top
        for top, names in inside.items()
        if is_training(top) is not None and len(names) > 1 and None in map(is_training, names)
    }
    classes = {name for top in named for name in inside[top]}
    alike = {top for top, names in inside.items() if 2 * len(names & classes) > max(1, len(names) - 1)} - named
    return named | alike if len(alike) <= 2 * len(named) else set()  # Many like "train" are vehicles, and classes.


def _foreign_folders(below: dict[str, list[_Folders]]) -> dict[str, str]:
    """Return the folders whose images are masks or a program's output, and not photos of the set, with the reason."""
    if len(below) < 2:
        return {}
    if any(top.lower() in CONTAINERS for top in below) and (masks := list(filter(_ANNOTATIONS.fullmatch, below))):
        return dict.fromkeys(masks, "in a folder of masks or annotations")
    drawn = [top for top, paths in below.items() if all(path[:1] == ("figures",) for path in paths)]
    if drawn and len(drawn) < len(below):
        return dict.fromkeys(drawn, "in a folder of results")
    splits = _splits_with_classes(below)
    photos = sum(len(below[top]) for top in splits)
    beside = [top for top in below if top not in splits and is_training(top) is None]
    # Many photos beside "train" are other classes, such as "bus", and then it is a class too.
    large = 2 * sum(len(below[top]) for top in beside if not _OUTPUTS.fullmatch(top)) > photos
    if splits and (len(splits) > 1 or not large):
        return dict.fromkeys(beside, f"beside {min(splits)}/, and in none of its class folders")
    return {}


def _wrapper_folders(below: dict[str, list[_Folders]]) -> dict[str, int]:
    """Return the top folders that name a split or merely hold the rest, each with the number of levels that do so."""
    splits = {top for top in below if is_training(top) is not None} | _splits_with_classes(below)
    parents = {top for top, paths in below.items() if any(paths)}
    if len(below) == 1:
        return {top: 1 for top in below if parents or splits or top.lower() in CONTAINERS}
    if splits != below.keys() and not (splits & parents and len(splits) > 1):
        return {}

    def holds_one_container(top: str) -> bool:
        (first, *others) = {path[0].lower() if path else "" for path in below[top]}
        return not others and first in {top.lower(), *CONTAINERS}

    return {top: 1 + holds_one_container(top) for top in splits}
