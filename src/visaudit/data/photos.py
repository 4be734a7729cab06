"""A user's photos, however they are laid out: class folders, a flat folder or a table of labels."""

from dataclasses import replace
from pathlib import Path

from visaudit.data.cub import is_cub, load_cub
from visaudit.data.images import image_files
from visaudit.data.imageset import ImageSet, Sample
from visaudit.data.tables import read_table
from visaudit.errors import InputError

MAX_PHOTOS = 100_000
_SPLITS = {"train", "training", "val", "valid", "validation", "test", "testing"}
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
    if labels is None and (source / "labels.csv").is_file():
        labels = source / "labels.csv"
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
    return [Sample(name.replace("\\", "/"), path, label or None) for name, path, label in named]


def _from_folders(root: Path, files: list[Path]) -> list[Sample]:
    """The class is the first folder that tells photos apart, other than `train`, `val` or `test`."""
    places = [[part for part in file.relative_to(root).parts[:-1] if part.lower() not in _SPLITS] for file in files]
    while places and all(len(own) > 1 and own[0] == places[0][0] for own in places):
        places = [own[1:] for own in places]
    return [
        Sample(file.relative_to(root).as_posix(), file, own[0] if own else None)
        for file, own in zip(files, places, strict=True)
    ]
