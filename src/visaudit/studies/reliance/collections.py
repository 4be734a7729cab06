"""Photos of named objects, from collections that say what each photo shows."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from visaudit.data.datasets.coco import load_coco
from visaudit.data.images import image_files
from visaudit.data.imageset import ImageSet, Sample
from visaudit.data.photos import load_class_folders
from visaudit.errors import InputError

_COCO_NAMES = {"table": "dining table"}


def load_collection(folder: Path) -> ImageSet:
    """A folder with COCO's instance or caption files, and those of their photos that it has; or a folder per object."""
    if not folder.is_dir():
        raise InputError(f"there is no folder {folder}. Give a folder of photos")
    places = (folder, folder / "annotations")
    annotations = sorted(
        file for place in places for kind in ("instances", "captions") for file in place.glob(f"{kind}*.json")
    )
    if not annotations:
        return load_class_folders(folder)
    files = {file.name: file for file in image_files(folder)}
    listed = load_coco(folder, annotations)
    found = [replace(s, source=files[name]) for s in listed.samples if (name := Path(s.name).name) in files]
    if not found:
        raise InputError(f"{folder} holds none of the photos that {annotations[0].name} lists. Unpack them there")
    return replace(listed, samples=tuple(found))


def photos_of(name: str, collections: Sequence[ImageSet]) -> list[Sample]:
    """By folder, or by box where the collection boxes that object; otherwise by a mention in two captions."""
    boxed, mention = _COCO_NAMES.get(name, name), re.compile(rf"\b{re.escape(name)}(e?s)?\b", re.IGNORECASE)

    def shows(sample: Sample, has_boxes: bool) -> bool:
        if sample.label is not None:
            return sample.label.replace("_", " ").casefold() == name.casefold()
        if has_boxes:
            return any(box.name == boxed for box in sample.boxes)
        return sum(bool(mention.search(caption)) for caption in sample.captions) >= (
            2 if len(sample.captions) > 1 else 1
        )

    photos: list[Sample] = []
    for collection in collections:
        has_boxes = any(box.name == boxed for sample in collection.samples for box in sample.boxes)
        photos += (sample for sample in collection.samples if shows(sample, has_boxes))
    return photos
