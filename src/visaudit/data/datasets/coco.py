"""Boxes and captions in COCO's JSON format."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from visaudit.data.imageset import Box, ImageSet, Mask, Sample
from visaudit.data.regions import outline_mask
from visaudit.data.text import read_json
from visaudit.errors import InputError


def load_coco(image_folder: Path, annotation_files: Sequence[Path], masks: bool = False) -> ImageSet:
    """Merge instance and caption files by file name. Each boxed category becomes an attribute.

    `masks` also draws the objects' outlines, where the files have them. Crowds have none, and are left out of a mask.
    """
    files: dict[str, None] = {}
    categories: dict[str, None] = {}
    captions: defaultdict[str, list[str]] = defaultdict(list)
    boxes: defaultdict[str, list[Box]] = defaultdict(list)
    drawn: defaultdict[str, list[Mask]] = defaultdict(list)
    for path in annotation_files:
        content = read_json(path)
        try:
            file_of = {image["id"]: str(image["file_name"]) for image in content["images"]}
            name_of = {category["id"]: str(category["name"]) for category in content.get("categories", [])}
            image_of = {image["id"]: image for image in content["images"]}
            for annotation in content["annotations"]:
                file = file_of[annotation["image_id"]]
                if "caption" in annotation:
                    captions[file].append(annotation["caption"].strip())
                if "bbox" in annotation:
                    boxes[file].append(Box(name_of[annotation["category_id"]], *map(float, annotation["bbox"])))
                    if masks and isinstance(outlines := annotation.get("segmentation"), list) and outlines:
                        image = image_of[annotation["image_id"]]
                        drawn[file].append(
                            outline_mask(boxes[file][-1].name, outlines, image["width"], image["height"])
                        )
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
            masks=tuple(drawn[file]),
        )
        for file in sorted(files)
    )
    return ImageSet(samples, attribute_names=tuple(categories))
