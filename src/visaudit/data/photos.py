"""The one reader of image folders: class folders, split folders, loose photos, a table of labels or a known dataset."""

import re
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from visaudit.data.columns import unclear_columns
from visaudit.data.datasets.catalogue import DATASETS
from visaudit.data.images import image_files, natural_order
from visaudit.data.imageset import ImageSet, Sample
from visaudit.data.labelled import described_samples
from visaudit.data.settings import PhotoOptions
from visaudit.data.survey import announced, surveyed
from visaudit.data.tables import read_table
from visaudit.errors import InputError
from visaudit.progress import announce

MAX_AUDIT_PHOTOS = 100_000
_SPLIT = re.compile(
    r"(^|[\W_])((?P<train>train(ing)?)|val(id(ation)?)?|test(ing)?|eval|dev|pred)(set)?($|[\W_0-9])", re.IGNORECASE
)
_CONTAINERS = {"images", "imgs", "img", "photos", "pictures", "data"}
_TABLE_SUFFIXES = (".csv", ".tsv", ".txt")


def load_photos(
    source: Path,
    labels: Path | None = None,
    *,
    limit: int | None = None,
    by_class: bool = False,
    groups: str | None = None,
    options: PhotoOptions | None = None,
) -> tuple[ImageSet, list[str]]:
    """Return the photos in a folder with their classes and split, and notes on any that were left out.

    Args:
        source: The folder, or a table of labels that lies in it.
        labels: A table with the columns `file` and `class`. The default is the folder's `labels.csv`, if it has one.
        limit: The largest number of photos to accept.
        by_class: Whether to arrange class folders as a dataset to train on, instead of in the order of their files.
        groups: The table's column that says which photos belong together, such as those of one patient.
        options: The columns of the table, and the range of the pixels, where the files leave them open.
    """
    if source.is_file() and source.suffix.lower() in _TABLE_SUFFIXES and labels is None:
        source, labels = source.parent, source
    _require_folder(source)
    if groups is not None and not (labels := labels or _labels_file(source)):
        raise InputError(
            f"--groups names a column of the table of labels, but {source} has no labels.csv. "
            f"Give --labels a table with the columns file, class and {groups}"
        )
    for dataset in DATASETS.values():
        if labels is None and (known := dataset.as_photos(source)) is not None:
            return known, []
    files = image_files(source, limit)
    if labels := labels or _labels_file(source):
        photos, notes = _from_table(source, files, labels, limit, groups)
        return surveyed(photos, options and options.pixel_range), notes
    if not files:
        raise InputError(f"there are no images in {source}. Give a folder of JPEG, PNG, WebP, TIFF, BMP or GIF files")
    photos = _from_folders(source, files)
    return surveyed(_by_class(photos) if by_class else photos, options and options.pixel_range), []


def load_dataset_folder(folder: Path, fewest: int = 1) -> ImageSet:
    """Return the photos that `load_photos` finds as a dataset to train on, and tell the user of any left out."""
    _require_folder(folder)
    photos, notes = load_photos(folder, by_class=True)
    for note in notes:
        announce(note)
    if len(photos) < fewest:
        raise InputError(f"{folder} holds {len(photos)} images. Give at least {fewest}; a thousand is better")
    return announced(photos)


def list_photos(folder: Path) -> list[Sample]:
    """Return every photo in a folder, sorted by name, for a command that needs no classes and so reads no table."""
    _require_folder(folder)
    photos = announced(surveyed(_from_folders(folder, image_files(folder))))
    return sorted((replace(sample, label=None, train=None) for sample in photos.samples), key=lambda photo: photo.name)


def load_class_folders(root: Path, rename: Mapping[str, str] | None = None) -> ImageSet:
    """Return the photos in class folders as a dataset to train on. `rename` maps folder names to class names."""
    photos, rename = _by_class(_from_folders(root, image_files(root))), rename or {}
    samples = tuple(replace(s, label=rename.get(s.label, s.label)) for s in photos.samples if s.label)
    if not samples:
        raise InputError(f"no images in class folders under {root}. It should hold one folder per class")
    return ImageSet(samples, tuple(dict.fromkeys(rename.get(name, name) for name in photos.class_names)))


def printable(name: str) -> str:
    """Return a file name with any bytes that are not UTF-8 escaped, so that it can be written to a report."""
    return name.encode(errors="surrogateescape").decode(errors="backslashreplace")


def _require_folder(folder: Path) -> None:
    if not folder.is_dir():
        raise InputError(f"there is no folder {folder}. Give the folder that holds the photos")


def _labels_file(folder: Path) -> Path | None:
    return next((path for path in folder.iterdir() if path.name.lower() == "labels.csv"), None)


def _with_classes(samples: list[Sample]) -> ImageSet:
    samples = [replace(s, name=printable(s.name), label=s.label and printable(s.label)) for s in samples]
    return ImageSet(tuple(samples), tuple(sorted({sample.label for sample in samples if sample.label})))


def _from_table(
    folder: Path, files: list[Path], labels: Path, limit: int | None, groups: str | None
) -> tuple[ImageSet, list[str]]:
    table = read_table(labels, ("file", "class"))
    if limit and len(table.lines) > limit:
        raise InputError(f"{labels} lists over {limit:,} images. Give a sample of them; a few thousand are plenty")
    samples = [
        replace(sample, name=sample.name.replace("\\", "/"), label=_class_in_cell(sample.label or ""))
        for sample in described_samples(table, folder, groups)
    ]
    unlisted = len(set(files) - {sample.source for sample in samples})
    notes = [f"Some images are not in {labels.name}, and were left out: {unlisted:,}."] if unlisted else []
    if groups is not None and (ungrouped := sum(sample.group is None for sample in samples)):
        notes.append(
            f"Some photos have no '{groups}' in {labels.name}, and each counts as its own group: {ungrouped:,}."
        )
    notes += [
        f"The column '{name}' of {labels.name} was not read as numbers: its commas could mark decimals or thousands. "
        "Write them with a decimal point and no separators."
        for name in unclear_columns(samples)
    ]
    return _with_classes(samples), notes


def _class_in_cell(cell: str) -> str | None:
    """Return the class that a cell names. In a column with gaps, pandas writes the class 1 as 1.0."""
    return None if cell in ("", "NaN", "nan", "<NA>") else re.sub(r"^(-?[0-9]+)\.0$", r"\1", cell)


def _from_folders(root: Path, files: list[Path]) -> ImageSet:
    """Take as the class the first folder that tells photos apart, other than a split. "train" can be either."""
    paths = [file.relative_to(root).parts[:-1] for file in files]
    train: list[bool | None] = [None] * len(files)
    while wrappers := _wrapper_folders(paths):
        for row, path in enumerate(paths):
            if path and path[0] in wrappers:
                paths[row] = path[1:]
                if len(wrappers) > 1 and train[row] is None and (split := _SPLIT.search(path[0])):
                    train[row] = bool(split["train"])
    if not {True, False} <= {part for part, path in zip(train, paths, strict=True) if path or not any(paths)}:
        train = [None] * len(files)  # A split needs both of its parts, with classes in both if there are any.
    return _with_classes(
        [
            Sample(file.relative_to(root).as_posix(), file, path[0] if path else None, part)
            for file, path, part in zip(files, paths, train, strict=True)
        ]
    )


def _wrapper_folders(paths: list[tuple[str, ...]]) -> set[str]:
    """Return the top folders of these paths that name a split, or merely hold the rest, instead of naming a class."""
    tops = {path[0] for path in paths if path}
    parents = {path[0] for path in paths if len(path) > 1}
    splits = {name for name in tops if _SPLIT.search(name)}
    if len(tops) == 1:
        return tops if parents or splits or min(tops).lower() in _CONTAINERS else set()
    return splits if splits == tops or (splits & parents and len(splits) > 1) else set()


def _by_class(photos: ImageSet) -> ImageSet:
    """Put the training photos first and the classes in natural order. A photo without a class is held out."""
    if not photos.class_names:
        return photos
    samples = sorted(
        (sample if sample.label else replace(sample, train=False) for sample in photos.samples),
        key=lambda sample: (sample.train is False, sample.label is None, natural_order(Path(sample.label or ""))),
    )
    return ImageSet(tuple(samples), tuple(dict.fromkeys(sample.label for sample in samples if sample.label)))
