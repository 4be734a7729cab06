"""Boxes in YOLO's format: a text file for each photo, and a list of class names such as data.yaml."""

import re
from collections.abc import Sequence
from pathlib import Path

from visaudit.data.boxes.annotation import Annotation, Annotations, box_between, pair_by_stem
from visaudit.data.class_lists import read_class_names
from visaudit.data.imageset import Box
from visaudit.data.text import YAML_SUFFIXES, read_text
from visaudit.errors import InputError

_BOX_LINE = re.compile(r"\s*[0-9]+(\.0*)?([ \t,]+[-+.0-9eE]+){4,}\s*")
_NAME_LISTS = ("classes.txt", "labels.txt", "_darknet.labels")
_MARGIN = 0.1  # Tools let a box stick out of its photo a little.


def read_yolo(photos: Sequence[Path], files: Sequence[Path]) -> Annotations:
    """Read the text files that are named as the photos are. A photo without one, among others with one, is empty."""
    candidates = [file for file in files if file.suffix.lower() == ".txt"]
    pairs = pair_by_stem(photos, candidates) if candidates else {}
    texts = {photo: read_text(file) for photo, file in pairs.items()}
    if not any(
        _BOX_LINE.fullmatch(line) for text in texts.values() for line in text.splitlines()
    ):  # Such files can also hold captions.
        return Annotations({}, (), ())
    # The names may lie above the folder that was given, as data.yaml does above valid/labels.
    above = (sorted(home.glob("*.*")) for home in min(pairs.values()).absolute().parents[1:3])
    lists = _name_lists(files) or next(filter(None, map(_name_lists, above)), [])
    names = read_class_names(lists[0]) if lists else ()
    if other := next((file for file in lists[1:] if read_class_names(file) != names), None):
        raise InputError(f"{lists[0]} and {other} name different classes. Give --labels the one that fits the boxes")
    poses = bool(lists) and "kpt_shape" in read_text(lists[0])
    annotated = {photo.parent for photo in pairs}
    found = {photo: Annotation(in_shares=True) for photo in photos if photo.parent in annotated}
    for photo, text in texts.items():
        for number, line in enumerate(text.splitlines(), start=1):
            if (fields := line.replace(",", " ").split()) and not fields[0].startswith("#"):
                try:
                    found[photo].boxes.append(_box(fields[:5] if poses else fields, names))
                except ValueError as error:
                    raise InputError(f"{pairs[photo]}, line {number}: {error}. Correct it") from error
    numbers = {box.name for annotation in found.values() for box in annotation.boxes}
    return Annotations(found, names or sorted(numbers, key=int), [*pairs.values(), *lists])


def _name_lists(files: Sequence[Path]) -> list[Path]:
    """Return the files that name the classes: the dataset's YAML file, or else Darknet's or a labelling tool's list."""
    configs = [
        file
        for file in files
        if file.suffix.lower() in YAML_SUFFIXES and re.search(r"^names\s*:", read_text(file), re.MULTILINE)
    ]
    return configs or [file for file in files if file.name.lower() in _NAME_LISTS or file.suffix == ".names"]


def _box(fields: list[str], names: Sequence[str]) -> Box:
    """Return the box on a line: a class, and then a centre and a size, or the corners of an outline."""
    index, *values = map(float, fields)
    if len(values) != 4 and (len(values) < 6 or len(values) % 2):
        raise ValueError(f"it has {len(fields)} numbers, and a box has 5: the class, its centre, width and height")
    if not index.is_integer() or index < 0 or (names and index >= len(names)):
        raise ValueError(
            f"there is no class {fields[0]}" + f" among the {len(names)}, which count from 0" * bool(names)
        )
    if not all(-_MARGIN <= value <= 1 + _MARGIN for value in values):
        raise ValueError("the box is not in shares of the photo's width and height, from 0 to 1")
    name = names[int(index)] if names else str(int(index))
    if len(values) > 4:
        return box_between(name, min(values[::2]), min(values[1::2]), max(values[::2]), max(values[1::2]))
    x, y, width, height = values
    return box_between(name, x - width / 2, y - height / 2, x + width / 2, y + height / 2)
