"""Finds the labels that lie among the photos: a table, class folders or boxes, in that order."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from visaudit.data.boxes import boxed_photos, find_boxes
from visaudit.data.cells import TABLE_SUFFIXES, possible_rows
from visaudit.data.images import Listing
from visaudit.data.imageset import Sample
from visaudit.data.label_tables import NoLabelsError, read_label_tables
from visaudit.data.layouts import Layout
from visaudit.data.reading import Reading
from visaudit.data.settings import PhotoOptions
from visaudit.data.tables import PhotoFolder
from visaudit.errors import InputError

_TABLE_NAMES = (
    *("labels.csv", "labels.tsv", "labels.xlsx", "labels.parquet", "labels.jsonl"),
    *("metadata.csv", "metadata.jsonl", "metadata.parquet"),  # Hugging Face's.
    *("_classes.csv", "_annotations.csv"),  # Roboflow's.
)
_TINY_IMAGENET = "val_annotations.txt"


def found_labels(
    root: Path, listing: Listing, layout: Layout, options: PhotoOptions, groups: str | None, limit: int | None
) -> Reading:
    """Return the photos with the labels that their folder holds, or with none."""
    tables = _tables(root, listing)
    asked_for = groups is not None or options.file_column or options.label_column
    if asked_for and not tables:
        flag = "--groups" if groups is not None else "--file-column" if options.file_column else "--label-column"
        raise InputError(
            f"{flag} names a column of the table of labels, but {root} has no labels.csv. "
            f"Give --labels a table with the columns file{f', class and {groups}' if groups else ' and class'}"
        )
    has_classes = len({sample.label for sample in layout.samples if sample.label}) > 1
    certain = asked_for or (tables and tables[0][0].parent == root and tables[0][0].name.lower() == "labels.csv")
    notes = []
    if tables:
        try:
            reading = read_label_tables(tables, layout, options, groups, limit)
        except InputError as error:
            if certain or not (has_classes or isinstance(error, NoLabelsError)):
                raise
            notes.append(f"{tables[0][0].name} was not used: {error}.")
        else:
            if certain or not has_classes or reading.samples[0].labels is not None or _agrees(reading, layout):
                return _in_their_splits(reading, root, layout) if tables[0][0].parent != root else reading
            notes.append(
                f"The classes are those of the folders. {tables[0][0].name} differs: to use it, give it as --labels."
            )
    try:
        boxes = find_boxes(_files(layout.samples), list(listing.others))
    except InputError:
        if not has_classes:
            raise
        boxes = None
    if boxes and len({sample.label for sample in layout.samples if sample.source in boxes.photos} - {None}) < 2:
        return boxed_photos(layout.samples, boxes)
    if boxes:
        notes.append(
            f"The classes are those of the folders. To use the boxes in files such as {boxes.files[0].name} instead, "
            "give them as --labels."
        )
    elif not has_classes and not tables and (unused := _other_tables(root, listing)):
        notes.append(f"The photos have no classes. If {unused[0].name} holds them, give it as --labels.")
    return _with_tiny_imagenet(Reading(layout.samples, notes=notes), listing)


def _files(samples: Sequence[Sample]) -> list[Path]:
    return [sample.source for sample in samples if isinstance(sample.source, Path)]


def _tables(root: Path, listing: Listing) -> list[tuple[Path, PhotoFolder]]:
    """Return the table of labels in the folder itself, or else that of each split, with the photos that it may name."""
    named = [file for name in _TABLE_NAMES for file in listing.others if file.name.lower() == name]
    if top := [file for file in named if file.parent == root]:
        return [(top[0], PhotoFolder(root, listing.images))]
    alike = [file for file in named if file.name == named[0].name]
    homes = {file.parent for file in alike}
    below = {
        file: [image for image in listing.images if image.is_relative_to(file.parent)]
        for file in sorted(alike)
        if homes.isdisjoint(file.parent.parents)
    }
    return [(file, PhotoFolder(file.parent, images)) for file, images in below.items() if images]


def _other_tables(root: Path, listing: Listing) -> list[Path]:
    suffixes = set(TABLE_SUFFIXES) - {".txt", ".json"}
    return [file for file in listing.others if file.parent == root and file.suffix.lower() in suffixes]


def _agrees(reading: Reading, layout: Layout) -> bool:
    """Return whether a table lists every photo of the class folders, under its folder's name."""
    listed = {sample.source: sample.label for sample in reading.samples}
    return all(listed.get(sample.source) == sample.label for sample in layout.samples if sample.label)


def _in_their_splits(reading: Reading, root: Path, layout: Layout) -> Reading:
    """Name photos from the top folder, where each split has a table of its own."""
    train = {sample.source: sample.train for sample in layout.samples}
    samples = [
        replace(sample, name=file.relative_to(root).as_posix(), train=train.get(file))
        if file.is_relative_to(root)
        else sample
        for sample, file in zip(reading.samples, _files(reading.samples), strict=True)
    ]
    return replace(reading, samples=samples)


def _with_tiny_imagenet(reading: Reading, listing: Listing) -> Reading:
    """Label Tiny ImageNet's validation photos, whose classes are in a list and not in folders."""
    if not (lists := [file for file in listing.others if file.name == _TINY_IMAGENET]):
        return reading
    rows = (cells for rows in possible_rows(lists[0], "\t") for _, cells in rows if len(cells) > 1)
    classes: dict[Path | bytes, str] = {lists[0].parent / "images" / cells[0]: cells[1] for cells in rows}
    samples = [
        replace(sample, label=classes[sample.source], train=False)
        if sample.source in classes
        else replace(sample, train=sample.label is not None)
        for sample in reading.samples
    ]
    return replace(reading, samples=samples, files=lists[:1])
