"""Puts boxes on the pixels of the upright photo, whichever size and orientation they were drawn on."""

import io
import math
import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from PIL import ExifTags, Image

from visaudit.data.boxes.annotation import Annotation
from visaudit.data.images import image_header, read_image_bytes
from visaudit.data.imageset import Box

_ON_ITS_SIDE = (5, 6, 7, 8)
_TURNABLE = ("JPEG", "PNG", "WEBP", "TIFF")


class Placed(NamedTuple):
    """Annotations in the pixels of their upright photos, the photos that theirs do not fit, and the number scaled."""

    photos: dict[Path, Annotation]
    left_out: dict[Path, str]
    scaled: int


class _Frame(NamedTuple):
    size: tuple[int, int]
    orientation: int

    def is_crossed(self, drawn: tuple[float, float] | None) -> bool:
        """Return whether the boxes were drawn on the photo's shape turned by a quarter."""
        shape = self.size[0] / self.size[1]
        return bool(drawn and abs(shape - 1) > 0.02 and math.isclose(drawn[1] / drawn[0], shape, rel_tol=0.01))


def place_boxes(annotations: Mapping[Path, Annotation]) -> Placed:
    """Turn and scale each photo's boxes, and cut them off at its edges.

    Some tools draw on the stored pixels and ignore the EXIF orientation. The size that they state shows this for a
    photo on its side, and such photos decide for those that are square, mirrored or upside down.
    """
    frames = {photo: _frame(photo) for photo in annotations}
    telling = {
        photo: frame.is_crossed(annotations[photo].size)
        for photo, frame in frames.items()
        if frame and frame.orientation in _ON_ITS_SIDE and frame.size[0] != frame.size[1] and annotations[photo].size
    }
    usually_stored = 2 * sum(telling.values()) > len(telling)
    placed, left_out, scaled = {}, {}, 0
    for photo, annotation in annotations.items():
        if (frame := frames[photo]) is None:  # Whatever opens the photo reports that it is broken.
            placed[photo] = annotation
            continue
        if photo not in telling and frame.is_crossed(annotation.size):
            left_out[photo] = "its boxes were drawn on a copy that was turned on its side"
            continue
        orientation = frame.orientation if telling.get(photo, usually_stored) else 1
        actual = frame.size[::-1] if orientation in _ON_ITS_SIDE else frame.size
        drawn = (1, 1) if annotation.in_shares else annotation.size or actual
        scaled += not annotation.in_shares and drawn != actual
        boxes, ignored = (
            [_moved(box, drawn, orientation, frame.size) for box in given]
            for given in (annotation.boxes, annotation.ignored)
        )
        if any(box.x >= frame.size[0] or box.y >= frame.size[1] for box in boxes):
            left_out[photo] = "one of its boxes lies outside it"
        else:
            placed[photo] = Annotation(frame.size, boxes=boxes, ignored=ignored)
    return Placed(placed, left_out, scaled)


def _frame(photo: Path) -> _Frame | None:
    try:
        data = read_image_bytes(photo)
        header = image_header(data)
        if header.format not in (*_TURNABLE, "MPO"):
            return _Frame(header.size, 1)
        with warnings.catch_warnings(action="ignore"):
            exif = Image.open(io.BytesIO(data), formats=_TURNABLE).getexif()
        return _Frame(header.size, exif.get(ExifTags.Base.Orientation, 1))
    except Exception:  # Each kind of damage has an error type of its own.
        return None


def _moved(box: Box, drawn: tuple[float, float], orientation: int, size: tuple[int, int]) -> Box:
    xs = [box.x / drawn[0], (box.x + box.width) / drawn[0]]
    ys = [box.y / drawn[1], (box.y + box.height) / drawn[1]]
    if orientation in _ON_ITS_SIDE:
        xs, ys = ys, xs
    if orientation in (2, 3, 6, 7):
        xs = [1 - x for x in reversed(xs)]
    if orientation in (3, 4, 7, 8):
        ys = [1 - y for y in reversed(ys)]
    (left, right), (top, bottom) = (
        [round(min(max(share, 0), 1) * side, 4) for share in shares]
        for shares, side in zip((xs, ys), size, strict=True)
    )
    return Box(box.name, left, top, round(right - left, 4), round(bottom - top, 4))
