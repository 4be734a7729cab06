"""Broden (Bau et al.): `index.csv`, `label.csv` and `images/`, whose masks hold a concept's number in each pixel."""

from pathlib import Path

import numpy as np

from visaudit.data.images import decode_image, read_image_bytes
from visaudit.data.imageset import ImageSet, Mask, Sample
from visaudit.data.regions import pixel_mask
from visaudit.data.tables import read_table
from visaudit.errors import unknown_name
from visaudit.progress import progress_bar

_KINDS = ("object", "part")


def is_broden(root: Path) -> bool:
    return (root / "index.csv").is_file() and (root / "label.csv").is_file()


def load_broden(root: Path, source: str | None = None) -> ImageSet:
    """Objects and parts as attributes, with their masks, and the scene as the class.

    `source` keeps one folder of `images/`, such as ade20k or pascal. Broden's own split is not used.
    """
    labels, index = read_table(root / "label.csv", ("number", "name")), read_table(root / "index.csv", ("image",))
    names = dict(zip(labels.numbers("number").astype(int).tolist(), labels.columns["name"], strict=True))
    sources = [file.partition("/")[0] for file in index.columns["image"]]
    if source not in (None, *sources):
        raise unknown_name(f"source of images in {root}:", str(source), dict.fromkeys(sources))
    rows = [row for row, own in enumerate(sources) if source in (None, own)]

    def entries(row: int, kind: str) -> list[str]:
        return list(filter(None, index.columns[kind][row].split(";"))) if kind in index.columns else []

    def named(row: int, number: int) -> str:
        if number not in names:
            raise index.fault(row, f"label.csv has no concept number {number}. Unpack Broden again")
        return names[number]

    def masks(row: int, entry: str) -> list[Mask]:
        if entry.isdecimal():  # A label for the whole image.
            numbers = np.full((1, 1), int(entry))
        else:
            path = root / "images" / entry
            pixels = np.asarray(decode_image(read_image_bytes(path), str(path)), dtype=np.int32)
            numbers = pixels[..., 0] + 256 * pixels[..., 1]
        return [pixel_mask(named(row, int(number)), numbers == number) for number in np.unique(numbers) if number]

    samples = []
    with progress_bar("Reading masks", len(rows), "images") as bar:
        for row in rows:
            file = index.columns["image"][row]
            own = tuple(mask for kind in _KINDS for entry in entries(row, kind) for mask in masks(row, entry))
            scenes = [named(row, int(entry)).removesuffix("-s") for entry in entries(row, "scene") if entry.isdecimal()]
            present = frozenset(mask.name for mask in own)
            samples.append(Sample(file, root / "images" / file, next(iter(scenes), None), None, present, masks=own))
            bar.update()
    classes = sorted({sample.label for sample in samples if sample.label})
    return ImageSet(tuple(samples), tuple(classes), tuple(sorted({n for s in samples for n in s.attributes})))
