"""Broden (Bau et al.): `index.csv`, `label.csv` and `images/`, whose masks hold a concept's number in each pixel."""

from pathlib import Path

import numpy as np

from visaudit.data.datasets import Archive, Dataset
from visaudit.data.images import decode_image, read_image_bytes
from visaudit.data.imageset import ImageSet, Mask, Sample
from visaudit.data.regions import pixel_mask
from visaudit.data.tables import read_table
from visaudit.errors import unknown_name
from visaudit.progress import progress_bar

_KINDS = ("object", "part")


def _is_broden(root: Path) -> bool:
    return (root / "index.csv").is_file() and (root / "label.csv").is_file()


def load_broden(root: Path, source: str | None = None) -> ImageSet:
    """Load the objects and parts as attributes, with their masks, and the scene as the class.

    `source` keeps one folder of `images/`, such as ade20k or pascal. Broden's split is not used.
    """
    labels, index = read_table(root / "label.csv", ("number", "name")), read_table(root / "index.csv", ("image",))
    names = dict(zip(labels.numbers("number").astype(int).tolist(), labels.columns["name"], strict=True))
    sources = [file.partition("/")[0] for file in index.columns["image"]]
    if source not in (None, *sources):
        raise unknown_name(f"source of images in {root}:", str(source), dict.fromkeys(sources))
    rows = [row for row, folder in enumerate(sources) if source in (None, folder)]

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
            regions = tuple(mask for kind in _KINDS for entry in entries(row, kind) for mask in masks(row, entry))
            scenes = [named(row, int(entry)).removesuffix("-s") for entry in entries(row, "scene") if entry.isdecimal()]
            present = frozenset(mask.name for mask in regions)
            samples.append(Sample(file, root / "images" / file, next(iter(scenes), None), None, present, masks=regions))
            bar.update()
    classes = sorted({sample.label for sample in samples if sample.label})
    return ImageSet(tuple(samples), tuple(classes), tuple(sorted({n for s in samples for n in s.attributes})))


def _as_probe_set(path: Path) -> ImageSet | None:
    """Load Broden's folder, or the folder of one of its sources inside `images/`."""
    if _is_broden(path):
        return load_broden(path)
    root = path.absolute().parent.parent
    return load_broden(root, path.absolute().name) if path.is_dir() and _is_broden(root) else None


DATASET = Dataset(
    name="broden",
    title="Broden",
    holds=("index.csv", "label.csv", "images/ade20k/*", "images/pascal/*"),
    images=63_000,
    gigabytes=1,
    archives=(Archive("http://netdissect.csail.mit.edu/data/broden1_224.zip", None, "index.csv"),),
    load=lambda root, options: load_broden(root, options.source),
    as_probe_set=_as_probe_set,
)
