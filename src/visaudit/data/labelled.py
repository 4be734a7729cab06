"""A folder of images described by a table."""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from visaudit.arrays import Floats
from visaudit.data.imageset import ImageSet, Sample
from visaudit.data.tables import Table, read_table
from visaudit.errors import InputError

_IS_TRAIN = {"train": True, "val": False, "test": False}
_NOT_ATTRIBUTES = ("file", "class", "split", "unnamed: 0")  # The last is a pandas index, saved twice.


def load_labelled_folder(folder: Path, labels: Path | None = None) -> ImageSet:
    """Load a table, by default `labels.csv`: `file`, `class`, an optional `split`, and a yes-or-no column each."""
    return _labelled(folder, read_table(labels or folder / "labels.csv", ("file", "class")))


def load_concept_table(folder: Path, labels: Path) -> ImageSet:
    """The same, but `class` may be missing, and the rows are sorted so that their order does not matter."""
    table = read_table(labels, ("file",))
    with suppress(InputError):  # Only a required column is found under its other names.
        table = read_table(labels, ("file", "class"))
    images = _labelled(folder, table)
    return replace(images, samples=tuple(sorted(images.samples, key=lambda sample: str(sample.source))))


def _labelled(folder: Path, table: Table) -> ImageSet:
    attributes = {name: table.flags(name) for name in table.columns if name not in _NOT_ATTRIBUTES}
    samples = []
    for row, path in enumerate(table.files("file", folder)):
        label = table.columns["class"][row] if "class" in table.columns else None
        if label == "":
            raise table.fault(row, "the class is empty. Fill it in or remove the row")
        split = table.columns["split"][row].lower() if "split" in table.columns else None
        if split is not None and split not in _IS_TRAIN:
            raise table.fault(row, f"the split is {split!r}. Write train, val or test")
        present = frozenset(name for name, flags in attributes.items() if flags[row])
        samples.append(Sample(table.columns["file"][row], path, label, _IS_TRAIN.get(split or ""), present))
    return ImageSet(tuple(samples), tuple(sorted(set(table.columns.get("class", ())))), tuple(attributes))


def load_scored_images(scores: Path, folder: Path) -> tuple[ImageSet, Floats]:
    """Load a table of `file` and `score`, sorted by file so that the order of its rows does not matter."""
    if not folder.is_dir():
        raise InputError(f"there is no folder {folder}. Give the folder that holds the scored images")
    table = read_table(scores, ("file", "score"))
    values, paths = table.numbers("score"), table.files("file", folder)
    order = sorted(range(len(paths)), key=lambda row: paths[row].as_posix())
    return ImageSet(tuple(Sample(table.columns["file"][row], paths[row]) for row in order)), values[order]
