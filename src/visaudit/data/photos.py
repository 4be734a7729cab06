"""A user's photos, however they are laid out: class folders, a flat folder or a table of labels."""

import re
from dataclasses import replace
from pathlib import Path

from visaudit.data.datasets.cub import is_cub, load_cub
from visaudit.data.images import image_files
from visaudit.data.imageset import ImageSet, Sample
from visaudit.data.tables import read_table
from visaudit.errors import InputError

MAX_PHOTOS = 100_000
_SPLIT = re.compile(
    r"(^|[\W_])(train(ing)?|val(id(ation)?)?|test(ing)?|eval|dev|pred)(set)?($|[\W_0-9])", re.IGNORECASE
)
_CONTAINERS = {"images", "imgs", "img", "photos", "pictures", "data"}
_TABLES = (".csv", ".tsv", ".txt")


def load_photos(source: Path, labels: Path | None = None) -> tuple[ImageSet, list[str]]:
    """The photos, and notes on how they were read. `source` is a folder, or a table that lies in one."""
    if source.is_file() and source.suffix.lower() in _TABLES and labels is None:
        source, labels = source.parent, source
    if not source.is_dir():
        raise InputError(f"there is no folder {source}. Give the folder that holds the photos")
    if labels is None and is_cub(source):
        return load_cub(source), []
    files = image_files(source, MAX_PHOTOS)
    labels = labels or next((path for path in source.iterdir() if path.name.lower() == "labels.csv"), None)
    samples = _from_table(source, labels) if labels else _from_folders(source, files)
    if not samples:
        raise InputError(f"there are no images in {source}. Give a folder of JPEG, PNG, WebP, TIFF, BMP or GIF files")
    unlisted = len(set(files) - {sample.source for sample in samples})
    notes = [f"Some images are not in {labels.name}, and were left out: {unlisted:,}."] if labels and unlisted else []
    samples = [replace(s, name=printable(s.name), label=s.label and printable(s.label)) for s in samples]
    return ImageSet(tuple(samples), tuple(sorted({sample.label for sample in samples if sample.label}))), notes


def printable(name: str) -> str:
    """A file name whose bytes are not UTF-8 could not be written to a report."""
    return name.encode(errors="surrogateescape").decode(errors="backslashreplace")


def _from_table(folder: Path, labels: Path) -> list[Sample]:
    table = read_table(labels, ("file", "class"))
    if len(table.lines) > MAX_PHOTOS:
        raise InputError(f"{labels} lists over {MAX_PHOTOS:,} images. Give a sample of them; a few thousand are plenty")
    named = zip(table.columns["file"], table.files("file", folder), table.columns["class"], strict=True)
    return [Sample(name.replace("\\", "/"), path, _label(label)) for name, path, label in named]


def _label(cell: str) -> str | None:
    """pandas writes whole numbers as 1.0 in a column that has gaps."""
    return None if cell in ("", "NaN", "nan", "<NA>") else re.sub(r"^(-?[0-9]+)\.0$", r"\1", cell)


def _from_folders(root: Path, files: list[Path]) -> list[Sample]:
    """The class is the first folder that tells photos apart, other than a split. "train" can be either."""
    places = [list(file.relative_to(root).parts[:-1]) for file in files]
    while firsts := {own[0] for own in places if own}:
        parents = {own[0] for own in places if len(own) > 1}
        splits = {name for name in firsts if _SPLIT.search(name)}
        if len(firsts) == 1:
            passed = firsts if parents or splits or min(firsts).lower() in _CONTAINERS else set()
        else:
            passed = splits if splits == firsts or (splits & parents and len(splits) > 1) else set()
        if not passed:
            break
        places = [own[1:] if own and own[0] in passed else own for own in places]
    return [
        Sample(file.relative_to(root).as_posix(), file, own[0] if own else None)
        for file, own in zip(files, places, strict=True)
    ]
