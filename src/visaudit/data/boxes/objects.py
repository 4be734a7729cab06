"""Boxes in a column of objects, as Hugging Face's datasets have and as torch's detection targets are given."""

import json
import math
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any, NamedTuple

from visaudit.data.boxes.annotation import box_between
from visaudit.data.images import ImageError, image_header
from visaudit.data.imageset import Box, Sample
from visaudit.data.reading import Reading, with_labels
from visaudit.data.tables import Table
from visaudit.errors import InputError

OBJECTS = "objects"
CLASS_FIELDS = ("name", "category", "categories", "label", "labels", "category_id")
_MARGIN = 1.02  # Boxes often overshoot the edge a little.


class _Object(NamedTuple):
    name: str
    numbers: tuple[float, ...]
    are_corners: bool
    area: float | None
    ignored: bool


def has_objects(table: Table) -> bool:
    """Return whether a table has a column of objects with boxes."""
    return any('"bbox"' in cell or '"boxes"' in cell for cell in table.columns.get(OBJECTS, ()))


def with_objects(table: Table, samples: Sequence[Sample]) -> Reading:
    """Give the sample of each row its boxes, and their classes as its labels."""
    table.require_distinct(table.columns["file"])
    rows = []
    for row, cell in enumerate(table.columns[OBJECTS]):
        try:
            rows.append(_objects(json.loads(cell or "[]")))
        except (ValueError, TypeError, LookupError, AttributeError) as error:
            raise table.fault(row, "its objects do not each have a 'category' and a 'bbox' of four numbers") from error
    numbers = [number for objects in rows for found in objects for number in found.numbers]
    if numbers and max(numbers) <= 1:
        raise InputError(f"the boxes in {table.path} are shares of their photos. Give them in pixels")
    are_corners, boxed = _are_corners(rows, samples), []
    for row, (sample, objects) in enumerate(zip(samples, rows, strict=True)):
        try:
            kept, ignored = ([_box(o, are_corners) for o in objects if o.ignored == flag] for flag in (False, True))
        except ValueError as error:
            raise table.fault(row, f"{error}. Correct it") from error
        sample = replace(sample, boxes=tuple(kept), ignored_boxes=tuple(ignored))
        boxed.append(with_labels(sample, (found.name for found in objects)))
    form = "right and bottom" if are_corners else "width and height"
    return Reading(boxed, notes=[f"The boxes in {table.path.name} were read as left, top, {form}, in pixels."])


def _objects(content: Any) -> list[_Object]:
    """Read a record for each object, or one record with a list for each field."""
    if isinstance(content, Mapping):
        count = len(content["boxes" if "boxes" in content else "bbox"])
        fields = {key: values for key, values in content.items() if isinstance(values, list) and len(values) == count}
        content = [{key: values[at] for key, values in fields.items()} for at in range(count)]
    objects = []
    for record in content:
        left, top, third, fourth = map(float, record["boxes" if "boxes" in record else "bbox"])
        name = str(record[next((field for field in CLASS_FIELDS if field in record), "category")])
        ignored = any(int(record.get(flag) or 0) for flag in ("iscrowd", "is_crowd", "difficult"))
        objects.append(_Object(name, (left, top, third, fourth), "boxes" in record, record.get("area"), ignored))
    return objects


def _are_corners(rows: Sequence[Sequence[_Object]], samples: Sequence[Sample]) -> bool:
    """Return whether boxes end in their far corner. COCO's form, a width and a height, is taken if it fits."""
    objects = [found for row in rows for found in row]
    if any(found.are_corners for found in objects):
        return True
    if any(right < left or bottom < top for left, top, right, bottom in (found.numbers for found in objects)):
        return False
    for row, sample in zip(rows, samples, strict=True):
        with suppress(ImageError, InputError):  # Whatever opens the photo reports that it is broken.
            width, height = image_header(sample.content()).size
            for found in row:
                box, as_corners = _box(found, False), _box(found, True)
                if box.x + box.width > _MARGIN * width + 1 or box.y + box.height > _MARGIN * height + 1:
                    return True
                if found.area and (box.x or box.y) and math.isclose(found.area, as_corners.width * as_corners.height):
                    return True
    return False


def _box(found: _Object, are_corners: bool) -> Box:
    left, top, third, fourth = found.numbers
    return box_between(found.name, left, top, *((third, fourth) if are_corners else (left + third, top + fourth)))
