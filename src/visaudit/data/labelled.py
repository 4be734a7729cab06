"""Folders of images that a table describes, with a class, a split, concepts or a score for each file."""

import os
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from visaudit.arrays import Floats
from visaudit.data.imageset import ImageSet, Sample
from visaudit.data.tables import Table, read_table
from visaudit.errors import InputError

_IS_TRAIN = {"train": True, "val": False, "test": False}
_NOT_ATTRIBUTES = ("file", "class", "split", "unnamed: 0")  # The last is a pandas index, saved twice.


def table_samples(table: Table, folder: Path) -> list[Sample]:
    """Return a sample for each row of a table, with its file in `folder` and its class if the table has classes."""
    names = table.columns["file"]
    classes = table.columns.get("class", [None] * len(names))
    return [Sample(*row) for row in zip(names, table.files("file", folder), classes, strict=True)]


def load_labelled_folder(folder: Path, labels: Path | None = None) -> ImageSet:
    """Load a table with `file`, `class`, an optional `split` and a yes-or-no column per attribute.

    The table is the folder's `labels.csv` unless `labels` names another.
    """
    return _with_attributes(read_table(labels or folder / "labels.csv", ("file", "class")), folder)


def load_concept_table(folder: Path, labels: Path) -> ImageSet:
    """Load a table as `load_labelled_folder` does, but with `class` optional and the rows sorted by file."""
    table = read_table(labels, ("file",))
    with suppress(InputError):  # Only a required column is found under its other names.
        table = read_table(labels, ("file", "class"))
    images = _with_attributes(table, folder)
    return replace(images, samples=tuple(sorted(images.samples, key=lambda sample: str(sample.source))))


def load_scored_images(scores: Path, folder: Path) -> tuple[ImageSet, Floats]:
    """Load a table of `file` and `score`, sorted by file so that the order of its rows does not matter."""
    if not folder.is_dir():
        raise InputError(f"there is no folder {folder}. Give the folder that holds the scored images")
    table = read_table(scores, ("file", "score"))
    values, samples = table.numbers("score"), table_samples(table, folder)
    order = sorted(range(len(samples)), key=lambda row: str(samples[row].source).replace(os.sep, "/"))
    return ImageSet(tuple(replace(samples[row], label=None) for row in order)), values[order]


def _with_attributes(table: Table, folder: Path) -> ImageSet:
    attributes = {name: table.flags(name) for name in table.columns if name not in _NOT_ATTRIBUTES}
    samples = []
    for row, sample in enumerate(table_samples(table, folder)):
        if sample.label == "":
            raise table.fault(row, "the class is empty. Fill it in or remove the row")
        split = table.columns["split"][row].lower() if "split" in table.columns else None
        if split is not None and split not in _IS_TRAIN:
            raise table.fault(row, f"the split is {split!r}. Write train, val or test")
        present = frozenset(name for name, flags in attributes.items() if flags[row])
        samples.append(replace(sample, train=_IS_TRAIN.get(split or ""), attributes=present))
    return ImageSet(tuple(samples), tuple(sorted(set(table.columns.get("class", ())))), tuple(attributes))
