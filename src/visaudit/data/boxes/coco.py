"""Boxes in COCO's JSON format."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from visaudit.data.boxes.annotation import Annotation, Annotations, box_between, stated_size
from visaudit.data.file_names import NameIndex
from visaudit.data.text import read_json
from visaudit.errors import InputError

_KEYS = (b'"images"', b'"annotations"', b'"categories"', b'"bbox"')
_NOT_INSTANCES = ("captions_", "person_keypoints_", "panoptic_", "stuff_", "image_info_")


def is_coco(path: Path) -> bool:
    """Return whether a file is JSON with the keys of COCO's boxes."""
    try:
        content = path.read_bytes().replace(b"\0", b"") if path.suffix.lower() == ".json" and path.is_file() else b""
    except OSError:
        return False
    return all(key in content for key in _KEYS)


def read_coco(photos: Sequence[Path], files: Sequence[Path]) -> Annotations:
    """Read those of the files that are COCO's. Each has its own ids, and names photos from its own folder."""
    if len(files) > 1:
        files = [file for file in files if not file.name.startswith(_NOT_INSTANCES)]
    found: dict[Path, Annotation] = {}
    origin: dict[Path, Path] = {}
    class_names: dict[str, None] = {}
    without_photo = 0
    files = list(filter(is_coco, files))
    for file in files:
        candidates = _photos_of(file, photos, alone=len(files) == 1)
        if not candidates:
            continue
        try:
            entries, categories = _entries(read_json(file))
        except (KeyError, TypeError, ValueError, AttributeError) as error:
            if isinstance(error, InputError):
                raise
            cause = f"nothing is listed under {error}" if isinstance(error, KeyError) else str(error)
            raise InputError(f"{file} is not in COCO format ({cause}). Repair or replace it") from error
        names = NameIndex(_from_common_folder(candidates))
        matches = [(name, names.find(name), annotation) for name, annotation in entries]
        for name, positions, annotation in matches:
            if len(positions) > 1:
                first, second = (candidates[position] for position in positions[:2])
                raise InputError(f"{name!r} in {file} could be {first} or {second}. Give the folder of one as --images")
            for photo in (candidates[position] for position in positions):
                if photo in origin:
                    where = f"twice in {file}" if origin[photo] == file else f"in both {origin[photo]} and {file}"
                    raise InputError(f"{name!r} is listed {where}. Give --labels a file that lists it once")
                found[photo], origin[photo] = annotation, file
        if any(positions for _, positions, _ in matches):
            without_photo += sum(not positions for _, positions, _ in matches)
            class_names |= dict.fromkeys(categories)
    return Annotations(found, list(class_names), list(dict.fromkeys(origin.values())), without_photo)


def _photos_of(file: Path, photos: Sequence[Path], alone: bool) -> list[Path]:
    """Return the photos that a file may describe: those in val/ for instances_val.json, or else the nearest."""
    split = file.stem.removeprefix("instances_")
    if named := [photo for photo in photos if split in photo.parts[:-1]]:
        return named
    beside = [photo for photo in photos if photo.is_relative_to(file.parent)]
    return beside or list(photos) if alone or not _is_other_split(split, photos) else []


def _is_other_split(split: str, photos: Sequence[Path]) -> bool:
    """Return whether the name is one of COCO's, such as train2017, and the photos are in another, such as val2017."""
    return split[-4:].isdecimal() and any(photo.parent.name.endswith(split[-4:]) for photo in photos)


def _from_common_folder(photos: list[Path]) -> list[str]:
    shared = 0
    while all(len(photo.parts) > shared + 1 and photo.parts[shared] == photos[0].parts[shared] for photo in photos):
        shared += 1
    return ["/".join(photo.parts[shared:]) for photo in photos]


def _entries(content: Any) -> tuple[list[tuple[str, Annotation]], list[str]]:
    """Return each image's name and annotation, and the categories in the order of their ids."""
    categories = sorted(content["categories"], key=lambda category: category["id"])
    name_of = {category["id"]: str(category["name"]).strip() for category in categories}
    if any(category["name"] in (None, "") for category in categories):
        raise ValueError("a category has no name")
    images = {
        image["id"]: (
            str(image.get("file_name") or image.get("coco_url") or image["file_name"]),
            Annotation(stated_size(image.get("width"), image.get("height"))),
        )
        for image in content["images"]
    }
    if len(images) < len(content["images"]):
        raise ValueError("two images have the same id")
    for entry in content["annotations"]:
        if len(entry["bbox"]) != 4:
            raise ValueError(f"a bbox has {len(entry['bbox'])} numbers, not 4")
        annotation, (x, y, width, height) = images[entry["image_id"]][1], map(float, entry["bbox"])
        box = box_between(name_of[entry["category_id"]], x, y, x + width, y + height)
        ignored = entry.get("iscrowd") in (1, "1") or entry.get("ignore") in (1, "1")
        (annotation.ignored if ignored else annotation.boxes).append(box)
    # Roboflow adds the dataset's name as a category above the others, with no boxes.
    empty = name_of.keys() - {entry["category_id"] for entry in content["annotations"]}
    above = {category.get("supercategory") for category in categories if category["id"] not in empty}
    return list(images.values()), [name for id_, name in name_of.items() if not (id_ in empty and name in above)]
