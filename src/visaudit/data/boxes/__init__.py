"""Photos with boxes around their objects, in COCO's, VOC's or YOLO's format."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from visaudit.data.boxes.annotation import Annotations
from visaudit.data.boxes.coco import is_coco, read_coco
from visaudit.data.boxes.upright import place_boxes
from visaudit.data.boxes.voc import read_voc
from visaudit.data.boxes.yolo import read_yolo
from visaudit.data.images import list_files
from visaudit.data.imageset import Sample
from visaudit.data.reading import Reading, with_labels
from visaudit.data.text import YAML_SUFFIXES
from visaudit.errors import InputError


def holds_boxes(labels: Path) -> bool:
    """Return whether what was given as the labels is a COCO file, a YOLO dataset's YAML file, or a folder."""
    return labels.is_dir() or labels.suffix.lower() in YAML_SUFFIXES or is_coco(labels)


def find_boxes(photos: Sequence[Path], files: Sequence[Path]) -> Annotations | None:
    """Return the photos' annotations in the first format that some of the files have."""
    return next((found for read in (read_coco, read_voc, read_yolo) if (found := read(photos, files)).photos), None)


def given_boxes(photos: Sequence[Path], labels: Path, beside_photos: Sequence[Path]) -> Annotations:
    """Return the annotations in the file or folder that was given as the labels."""
    if labels.is_dir():
        found = find_boxes(photos, list(list_files(labels).others))
    elif labels.suffix.lower() in YAML_SUFFIXES:
        if not labels.is_file():
            raise InputError(f"there is no file {labels}. Check the path")
        texts = (file for file in (*list_files(labels.parent).others, *beside_photos) if file.suffix == ".txt")
        found = read_yolo(photos, [labels, *texts])
    else:
        found = read_coco(photos, [labels])
    if not found or not found.photos:
        raise InputError(
            f"{labels} has no boxes for any of the photos, such as {photos[0].name}. "
            "Give a COCO JSON file, a folder of VOC or YOLO files named as the photos are, or a table"
        )
    return found


def boxed_photos(samples: Sequence[Sample], annotations: Annotations) -> Reading:
    """Give each photo its boxes, and their classes as its labels. Photos that are not annotated are left out."""
    placed = place_boxes(annotations.photos)
    boxed = []
    for sample in samples:
        if isinstance(sample.source, Path) and (found := placed.photos.get(sample.source)):
            sample = replace(sample, boxes=tuple(found.boxes), ignored_boxes=tuple(found.ignored))
            boxed.append(with_labels(sample, (box.name for box in (*found.boxes, *found.ignored))))
    if not boxed:
        photo, cause = next(iter(placed.left_out.items()))
        raise InputError(f"the boxes fit none of the photos, such as {photo}: {cause}. Give the photos that were boxed")
    counts = {
        "Some photos have no annotation, and were left out": len(samples) - len(annotations.photos),
        "Some photos do not fit their boxes, and were left out": len(placed.left_out),
        "Some annotated photos are not in the folder": annotations.without_photo,
        "Some photos have another size than their annotation states, and their boxes were scaled to fit": placed.scaled,
    }
    notes = [f"{text}: {count:,}." for text, count in counts.items() if count]
    return Reading(boxed, annotations.files, notes, placed.left_out, "it has no annotation", annotations.class_names)
