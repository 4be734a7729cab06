"""Boxes in PASCAL VOC's format: an XML file for each photo."""

from collections.abc import Sequence
from pathlib import Path
from xml.etree import ElementTree

from visaudit.data.boxes.annotation import Annotation, Annotations, box_between, pair_by_stem, stated_size
from visaudit.data.text import read_text
from visaudit.errors import InputError

_CORNERS = ("xmin", "ymin", "xmax", "ymax")


def read_voc(photos: Sequence[Path], files: Sequence[Path]) -> Annotations:
    """Read the XML files that are named as the photos are. The name inside one is often from before a renaming."""
    files = [file for file in files if file.suffix.lower() == ".xml"]
    pairs = pair_by_stem(photos, files) if files else {}
    texts = {photo: read_text(file) for photo, file in pairs.items()}
    if not any("<bndbox" in text for text in texts.values()):
        return Annotations({}, (), ())
    found = {photo: _annotation(pairs[photo], text) for photo, text in texts.items()}
    names = {box.name for annotation in found.values() for box in (*annotation.boxes, *annotation.ignored)}
    return Annotations(found, sorted(names), list(pairs.values()))


def _annotation(file: Path, text: str) -> Annotation:
    try:
        root = ElementTree.fromstring(text.lstrip())
        if root.tag != "annotation":
            raise ValueError(f"it starts with <{root.tag}>, not <annotation>")
        annotation = Annotation(stated_size(root.findtext("size/width"), root.findtext("size/height")))
        for entry in root.findall("object"):  # Not its parts, such as a person's hands, which have boxes too.
            box = box_between(_text(entry, "name"), *(float(_text(entry, f"bndbox/{corner}")) for corner in _CORNERS))
            difficult = entry.findtext("difficult", "").strip().lower() in ("1", "true")
            (annotation.ignored if difficult else annotation.boxes).append(box)
    except (ElementTree.ParseError, ValueError) as error:
        raise InputError(f"{file} is not in VOC format ({error}). Repair or remove it") from error
    return annotation


def _text(entry: ElementTree.Element, path: str) -> str:
    if not (text := entry.findtext(path, "").strip()):
        raise ValueError(f"an object has no {path}")
    return text
