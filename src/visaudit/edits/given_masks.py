"""The masks and boxes that a user gives, in a folder or a COCO file, or that a dataset's samples carry."""

import io
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple

import numpy as np
from PIL import Image, ImageOps

from visaudit.arrays import Bools
from visaudit.data.images import decode_image, image_files, read_image_bytes
from visaudit.data.imageset import Box, Mask, Sample
from visaudit.data.regions import outline_mask, pixel_mask, regions_at
from visaudit.data.text import read_json
from visaudit.errors import InputError

# A box as (left, top, right, bottom), in shares of the photo's width and height.
Corners = tuple[float, float, float, float]
_FEW_LABELS, _MOST_LABELS = 8, 32
_CLEAR_SHARE = 0.9


class GivenObject(NamedTuple):
    """Where a photo's object is said to be. `boxes` is empty if `mask` is an outline, and otherwise fills it."""

    mask: Bools
    boxes: tuple[Corners, ...] = ()


class _Annotations(NamedTuple):
    """One photo's entry in a COCO file. Its boxes are measured on an image of `size`, where the file gives one."""

    size: tuple[float, float] | None
    boxes: list[Box]
    masks: list[Mask]


class GivenMasks:
    """Matches photos to the folder of mask images or the COCO file at `path`, which is checked at once."""

    def __init__(self, path: Path | None) -> None:
        self._path = path
        self._entries = _read_entries(path) if path else {}
        self._names_by_stem: defaultdict[str, list[str]] = defaultdict(list)
        for name in self._entries:
            self._names_by_stem[_name_parts(name)[-1]].append(name)

    def objects(self, samples: Sequence[Sample], side: int) -> list[GivenObject | None]:
        """Return each sample's object on a grid of `side` pixels over what `Sample.open` shows, if it has one."""
        found = []
        for sample, name in zip(samples, self.matches(samples), strict=True):
            entry, size = self._entries[name] if name else None, None
            if isinstance(entry, Path):
                sample = replace(sample, boxes=(), masks=(pixel_mask("object", read_mask(entry)),))
            elif entry:
                sample, size = replace(sample, boxes=tuple(entry.boxes), masks=tuple(entry.masks)), entry.size
            found.append(_object_of(sample, size, side))
        return found

    def matches(self, samples: Sequence[Sample]) -> list[str | None]:
        """Return the name of each sample's mask or COCO entry, and refuse one that would serve two photos."""
        names = [self._match(sample) for sample in samples]
        owners: dict[str, Sample] = {}
        for sample, name in zip(samples, names, strict=True):
            if name and (first := owners.setdefault(name, sample)).source != sample.source:
                raise InputError(
                    f"{name} in {self._path} could belong to {first.name} or to {sample.name}. "
                    "Name it with the photo's folder too"
                )
        return names

    def _match(self, sample: Sample) -> str | None:
        """Return the name that shares the longest ending with the photo's, where one is the end of the other."""
        paths = [_name_parts(sample.name)]
        if isinstance(sample.source, Path):
            paths.append(_name_parts(sample.source.absolute().as_posix()))
        by_length: defaultdict[int, set[str]] = defaultdict(set)
        for path in paths:
            for name in self._names_by_stem.get(path[-1], ()):
                parts = _name_parts(name)
                shared = min(len(parts), len(path))
                if parts[-shared:] == path[-shared:]:
                    by_length[shared].add(name)
        best = sorted(by_length[max(by_length, default=0)])
        if len(best) > 1:
            raise InputError(f"both {best[0]} and {best[1]} in {self._path} could belong to {sample.name}. Remove one")
        return best[0] if best else None


def read_mask(path: Path) -> Bools:
    """Return the object in a mask image: what is opaque if some is transparent, and otherwise what is not black."""
    data = read_image_bytes(path)
    decode_image(data, str(path))  # It refuses damaged and huge files, but would scale a 16-bit mask of 0 and 1 to 0.
    stored = Image.open(io.BytesIO(data))
    image = ImageOps.exif_transpose(stored)
    if image.has_transparency_data:
        opaque = np.asarray(image.convert("RGBA"))[..., 3] > 127
        if opaque.any() and not opaque.all():
            return opaque
    plain = len(image.getbands()) == 1
    levels = np.asarray(image) if plain else np.asarray(image.convert("RGB")).max(axis=2)
    if image.mode == "P" and (colours := np.asarray(image.convert("RGB")).max(axis=2)).any():
        levels = colours
    levels = np.nan_to_num(levels.astype(np.float32))
    values, counts = np.unique(levels, return_counts=True)
    soft_edged = len(values) > _FEW_LABELS and counts[-1] == counts[1:].max()
    exact = stored.format != "JPEG" and len(values) <= _MOST_LABELS and (values == values.round()).all()
    if len(values) == 1 or (exact and values[0] == 0 and not soft_edged):
        return levels > 0
    # Compression and soft edges leave most pixels near black or near the brightest value.
    shares = levels / values[-1]
    if shares.min() < 0.1 and np.mean((shares < 0.25) | (shares > 0.7)) >= _CLEAR_SHARE:
        return shares > 0.5
    listed = ", ".join(f"{value:g}" for value in values[:4]) + ", ..." * (len(values) > 4)
    raise InputError(
        f"cannot tell the object from the background in the mask {path}, whose values are {listed}. "
        "Save it with the background black (0) and the object white"
    )


def _read_entries(path: Path) -> Mapping[str, Path | _Annotations]:
    advice = "Give a folder of mask images named as the photos are, or a COCO JSON file"
    if path.is_dir():
        if not (files := image_files(path)):
            raise InputError(f"there are no mask images in {path}. {advice}")
        return {file.relative_to(path).as_posix(): file for file in files}
    if not path.is_file() or path.suffix.lower() != ".json":
        raise InputError(f"{path} {'is not a folder or a JSON file' if path.exists() else 'does not exist'}. {advice}")
    content = read_json(path)
    try:
        entries = _coco_entries(content)
    except (KeyError, TypeError, ValueError, AttributeError) as error:
        cause = f"nothing is listed under {error}" if isinstance(error, KeyError) else str(error)
        raise InputError(f"{path} is not in COCO format ({cause}). Repair or replace it") from error
    if not entries:
        raise InputError(f"{path} has no boxes or polygons. Give COCO's file of instances, and not that of captions")
    return entries


def _coco_entries(content: Any) -> dict[str, _Annotations]:
    """Return the annotated photos by file name. A run-length mask counts as its box."""
    images = {image["id"]: image for image in content["images"]}
    categories = {category["id"]: str(category["name"]) for category in content.get("categories", [])}
    entries: dict[str, _Annotations] = {}
    for annotation in content["annotations"]:
        image, category = images[annotation["image_id"]], categories.get(annotation.get("category_id"), "object")
        size = (float(image["width"]), float(image["height"])) if image.get("width") and image.get("height") else None
        entry = entries.setdefault(str(image["file_name"]), _Annotations(size, [], []))
        if isinstance(outlines := annotation.get("segmentation"), list) and outlines:
            entry.masks.append(outline_mask(category, outlines, image["width"], image["height"]))
        elif annotation.get("bbox"):
            entry.boxes.append(Box(category, *map(float, annotation["bbox"])))
    return {name: entry for name, entry in entries.items() if entry.boxes or entry.masks}


def _name_parts(name: str) -> tuple[str, ...]:
    """Return a path's folders and its file's name without image suffixes, so that `a.jpg.png` matches `a.jpg`."""
    path = PurePosixPath(name.replace("\\", "/"))
    while path.suffix.lower() in Image.registered_extensions():
        path = path.with_suffix("")
    return path.parts or ("",)


def _object_of(sample: Sample, size: tuple[float, float] | None, side: int) -> GivenObject | None:
    """Return the regions named as the sample's class, or all its regions if none is."""
    names = {mask.name for mask in sample.masks} | {box.name for box in sample.boxes}
    if not names:
        return None
    names = {name for name in names if name.casefold() == (sample.label or "").casefold()} or names
    outlined = names & {mask.name for mask in sample.masks}
    origin, extent = np.zeros(2), np.ones(2)
    if sample.crop or (size is None and names - outlined):
        pixels = replace(sample, crop=None).open().size
        size = size or pixels
        if sample.crop:
            origin = np.divide(sample.crop[1:3], pixels).clip(0, 1)
            extent = np.divide(np.add(sample.crop[1:3], sample.crop[3:]), pixels).clip(0, 1) - origin
    size = size or (1, 1)  # Outlines alone need no size.
    xs, ys = origin[:, None] + extent[:, None] * (np.arange(side) + 0.5) / side
    regions = regions_at(sample, size, xs, ys)
    mask = np.any([regions[name] for name in names], axis=0)
    if outlined or not mask.any():
        return GivenObject(mask)
    boxes = []
    for name, x, y, width, height in sample.boxes:
        corners = ((np.divide([[x, y], [x + width, y + height]], size) - origin) / extent).clip(0, 1)
        left, top, right, bottom = corners.ravel().tolist()
        if name in names and right > left and bottom > top:
            boxes.append((left, top, right, bottom))
    return GivenObject(mask, tuple(boxes))
