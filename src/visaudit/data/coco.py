"""Boxes and captions in COCO's JSON format."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from visaudit.data.imageset import Box, ImageSet, Sample
from visaudit.data.text import read_json
from visaudit.errors import InputError


def load_coco(image_folder: Path, annotation_files: Sequence[Path]) -> ImageSet:
    """Merge instance and caption files by file name. Each boxed category becomes an attribute."""
    files: dict[str, None] = {}
    categories: dict[str, None] = {}
    captions: defaultdict[str, list[str]] = defaultdict(list)
    boxes: defaultdict[str, list[Box]] = defaultdict(list)
    for path in annotation_files:
        content = read_json(path)
        try:
            file_of = {image["id"]: str(image["file_name"]) for image in content["images"]}
            name_of = {category["id"]: str(category["name"]) for category in content.get("categories", [])}
            for annotation in content["annotations"]:
                file = file_of[annotation["image_id"]]
                if "caption" in annotation:
                    captions[file].append(annotation["caption"].strip())
                if "bbox" in annotation:
                    boxes[file].append(Box(name_of[annotation["category_id"]], *map(float, annotation["bbox"])))
        except (KeyError, TypeError, ValueError, AttributeError) as error:
            cause = f"nothing is listed under {error}" if isinstance(error, KeyError) else str(error)
            raise InputError(f"{path} is not in COCO format ({cause}). Repair or replace it") from error
        files.update(dict.fromkeys(file_of.values()))
        categories.update(dict.fromkeys(name_of.values()))
    samples = tuple(
        Sample(
            file,
            image_folder / file,
            attributes=frozenset(box.name for box in boxes[file]),
            captions=tuple(captions[file]),
            boxes=tuple(boxes[file]),
        )
        for file in sorted(files)
    )
    return ImageSet(samples, attribute_names=tuple(categories))
