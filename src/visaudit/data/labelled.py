"""Folders of images that a table describes, with a class, a split, concepts or a score for each file."""

import os
import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from visaudit.arrays import Floats
from visaudit.data.columns import category_keys
from visaudit.data.imageset import ImageSet, Sample
from visaudit.data.tables import PhotoFolder, Table, read_table
from visaudit.errors import InputError

_IS_TRAIN = {"train": True, "val": False, "test": False}
_NOT_ATTRIBUTES = ("file", "class", "split", "unnamed: 0")  # The last is a pandas index, saved twice.
_INDEX = re.compile(r"unnamed: [0-9]+(\.[0-9]+)?|level_0|\.\.\.[0-9]+")  # As pandas and R's readr name row numbers.


def described_samples(
    table: Table, files: Sequence[Path | bytes], groups: str | None, used: Collection[str]
) -> list[Sample]:
    """Return a sample for each row, with its group from the column `groups` and its cells in the columns not `used`."""
    column = None if groups is None else table.column(groups)
    if column in used and column != "file":
        raise InputError(
            f"--groups names the column of the {'scores' if column == 'score' else 'classes'}. "
            "Name one that says which photos belong together, such as the patient or the video"
        )
    members = [None] * len(table.lines) if column is None else _group_names(table, column)
    others = {
        name: cells
        for name, cells in table.columns.items()
        if name not in used and name != column and not numbers_the_rows(name, cells)
    }
    return [
        Sample(name, file, group=members[row], columns=tuple((title, cells[row]) for title, cells in others.items()))
        for row, (name, file) in enumerate(zip(table.columns["file"], files, strict=True))
    ]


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


def load_scored_images(scores: Path, folder: Path, groups: str | None = None) -> tuple[ImageSet, Floats]:
    """Load a table of `file` and `score`, sorted by file so that the order of its rows does not matter.

    `groups` names the column that says which photos belong together.
    """
    if not folder.is_dir():
        raise InputError(f"there is no folder {folder}. Give the folder that holds the scored images")
    table = read_table(scores, ("file", "score"))
    values = table.numbers("score")
    samples = described_samples(table, table.files("file", PhotoFolder(folder)), groups, used=("file", "score"))
    order = sorted(range(len(samples)), key=lambda row: str(samples[row].source).replace(os.sep, "/"))
    return ImageSet(tuple(samples[row] for row in order)), values[order]


def one_spelling(names: Iterable[str]) -> dict[str, str]:
    """Return the commonest spelling of each class name, in any case or width. A single letter keeps its case."""
    counts, usual = Counter(names), dict[str, str]()

    def key(name: str) -> str:
        is_word = sum(map(str.isalpha, name)) > 1
        return unicodedata.normalize("NFKC", name).casefold().rstrip(".") if is_word else name

    ranked = sorted(counts, key=lambda name: (-counts[name], name.isupper(), len(name.encode(errors="replace")), name))
    return {name: usual.setdefault(key(name), name) for name in ranked}


def _group_names(table: Table, column: str) -> list[str | None]:
    """Return each row's group as it was first written, or None where the cell is empty."""
    keys, first = category_keys(table.columns[column]), dict[str, str]()
    if not any(keys):
        raise InputError(f"the column '{column}' of {table.path} is empty. Fill it in, or leave out --groups")
    return [key and first.setdefault(key, cell) for key, cell in zip(keys, table.columns[column], strict=True)]


def numbers_the_rows(name: str, cells: list[str]) -> bool:
    """Return whether a column is a data frame's index. One called "index" could also be a measurement."""
    counts = name == "index" and all(cell.isdecimal() for cell in cells) and len(set(cells)) == len(cells)
    return counts or bool(_INDEX.fullmatch(name))


def _with_attributes(table: Table, folder: Path) -> ImageSet:
    attributes = {name: table.flags(name) for name in table.columns if name not in _NOT_ATTRIBUTES}
    classes = table.columns.get("class")
    spelling, samples = one_spelling(classes or ()), []
    for row, file in enumerate(table.files("file", PhotoFolder(folder))):
        sample = Sample(table.columns["file"][row], file, spelling[classes[row]] if classes else None)
        if sample.label == "":
            raise table.fault(row, "the class is empty. Fill it in or remove the row")
        split = table.columns["split"][row].lower() if "split" in table.columns else None
        if split is not None and split not in _IS_TRAIN:
            raise table.fault(row, f"the split is {split!r}. Write train, val or test")
        present = frozenset(name for name, flags in attributes.items() if flags[row])
        samples.append(replace(sample, train=_IS_TRAIN.get(split or ""), attributes=present))
    return ImageSet(tuple(samples), tuple(sorted(set(spelling.values()))), tuple(attributes))
