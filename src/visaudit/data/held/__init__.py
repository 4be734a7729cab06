"""Photos that Python holds: datasets, data frames, and lists of paths or images."""

import os
from collections.abc import Iterable, Mapping, Sequence, Sized
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from visaudit.data.cells import record_rows
from visaudit.data.held.pixels import image_source, is_file, is_pixels
from visaudit.data.held.records import ACCEPTED, Record, label_of, records_of
from visaudit.data.imageset import Sample
from visaudit.data.label_tables import NoLabelsError, merge_rows, object_reading, row_labels, settled
from visaudit.data.labelled import described_samples
from visaudit.data.layouts import read_layout
from visaudit.data.reading import Reading
from visaudit.data.settings import PhotoOptions
from visaudit.data.tables import OTHER_NAMES, Table, plain, read_rows_for, table_of_rows
from visaudit.errors import InputError, unknown_name
from visaudit.progress import progress_bar


@dataclass(frozen=True)
class HeldPhotos:
    """A Python object that holds photos, and their labels in its order or by name, if they are given apart from it."""

    images: Any
    labels: Any = None
    name: str = ""

    def __str__(self) -> str:
        return self.name or f"the {type(self.images).__name__}"


def read_held(
    held: HeldPhotos, table_file: Path | None, options: PhotoOptions, groups: str | None, limit: int | None
) -> Reading:
    """Return the photos with their labels. A file is named by its path, and any other image by its position."""
    notes: list[str] = []
    sources, records = _images(
        held, options.model_copy(update={"file_column": None}) if table_file else options, limit, notes
    )
    root = _common_folder(sources)
    samples = _named(sources, root)
    if table_file:
        table, sources = _rows_of_file(table_file, samples, options, notes)
    else:
        if held.labels is not None:
            labels = _given_labels(_in_order_of(held.images, held.labels), samples)
            records = [{**record, "class": label} for record, label in zip(records, labels, strict=True)]
        rows = record_rows(enumerate({"file": s.name, **cells} for s, cells in zip(samples, records, strict=True)))
        table = table_of_rows(Path(str(held)), rows[0][1], {0: "file"}, rows[1:])
    if boxed := object_reading(table, sources, options, groups):
        return settled(replace(boxed, notes=[*dict.fromkeys(notes), *boxed.notes]), table.path.name, groups)
    try:
        found = row_labels(table, options.label_column, groups)
    except NoLabelsError:
        if table_file or len(table.columns.keys() - {"file", "split", (groups or "").lower()}) > 1:
            raise
        samples = described_samples(table, sources, groups, ["file"])
        table.require_distinct(table.columns["file"])
        return Reading(_by_folders(samples, root, notes), notes=list(dict.fromkeys(notes)))
    samples = described_samples(table, sources, groups, ["file", *found.columns])
    merged, repeats = merge_rows(table, samples, found.labels, table.columns["file"])
    notes = list(dict.fromkeys([*notes, *found.notes, *repeats]))
    return settled(Reading(merged, notes=notes, class_names=found.class_names), table.path.name, groups)


def held_samples(held: HeldPhotos, pixel_range: tuple[float, float] | None) -> list[Sample]:
    """Return the photos alone, named as `read_held` names them."""
    sources, _ = _images(held, PhotoOptions(pixel_range=pixel_range), None, [])
    return _named(sources, _common_folder(sources))


def _named(sources: Sequence[Path | bytes], root: Path | None) -> list[Sample]:
    return [
        Sample(
            _absolute(source).relative_to(root).as_posix() if isinstance(source, Path) and root else str(row), source
        )
        for row, source in enumerate(sources)
    ]


def _images(
    held: HeldPhotos, options: PhotoOptions, limit: int | None, notes: list[str]
) -> tuple[list[Path | bytes], list[Record]]:
    """Return each photo's file or content, and the plain values of its record."""
    too_many = InputError(f"{held} holds over {limit or 0:,} images. Give a sample of them; a few thousand are plenty")
    try:
        count = len(held.images) if isinstance(held.images, Sized) else 0
    except TypeError:  # A loader of a stream has no length.
        count = 0
    if limit and count > limit:
        raise too_many
    sources, records, column = [], list[Mapping[Any, Any]](), None
    with progress_bar("Reading", count, "images") as bar:
        for row, record in enumerate(records_of(held.images, notes)):
            if limit and row >= limit:
                raise too_many
            if row == 0:
                column = _image_column(held, record, options.file_column)
            sources.append(image_source(record.get(column), f"image {row} of {held}", bool(options.pixel_range)))
            records.append(
                {
                    "file (other)" if str(key).lower() == "file" else key: _plain_value(value)
                    for key, value in record.items()
                    if key != column and not is_pixels(value)
                }
            )
            bar.update(row < count)
    if not sources:
        raise InputError(f"{held} holds no images. {ACCEPTED}")
    return sources, records


def _plain_value(value: Any) -> Any:
    value = value.tolist() if hasattr(value, "tolist") else value
    return sorted(value, key=str) if isinstance(value, set | frozenset) else value


def _image_column(held: HeldPhotos, record: Record, wanted: str | None) -> Any:
    if list(record) in (["image"], ["image", "label"], ["image", "objects"]):
        return "image"
    if wanted:
        if not (named := [key for key in record if plain(str(key)) == plain(wanted)]):
            raise InputError(f"file_column: {unknown_name('column', wanted, map(str, record))}")
        return named[0]
    usual = [key for key in record if plain(str(key)) in ("file", "img", *OTHER_NAMES["file"])]
    found = [key for key in record if is_pixels(record[key])] or [key for key in record if is_file(record[key])]
    found = [key for key in found if key in usual] or found or usual[:1]
    if len(found) != 1:
        raise InputError(
            f"cannot tell which column of {held} holds the images or their whole paths: "
            f"{', '.join(map(str, found or record))}. Name it with file_column"
        )
    return found[0]


def _absolute(path: Path) -> Path:
    """Return a whole path with its links kept, since a link's folder may be its class."""
    return Path(os.path.normpath(path.absolute()))


def _common_folder(sources: Sequence[Path | bytes]) -> Path | None:
    folders = {_absolute(source).parent for source in sources if isinstance(source, Path)}
    try:
        return Path(os.path.commonpath(list(folders)))
    except ValueError:  # There are no files, or they are on several drives.
        return None


def _in_order_of(images: Any, labels: Any) -> Any:
    """Pair two pandas objects by their index, as pandas does, where they have the same rows in another order."""
    if hasattr(images, "reindex") and hasattr(labels, "reindex") and labels.index.is_unique:
        return labels.reindex(images.index) if set(labels.index) == set(images.index) else labels
    return labels


def _given_labels(labels: Any, samples: Sequence[Sample]) -> list[Any]:
    if isinstance(labels, Mapping) or getattr(getattr(labels, "index", None), "inferred_type", "") == "string":
        by_name = {str(name): label for name, label in labels.items()}
        paths = [str(sample.source) if isinstance(sample.source, Path) else sample.name for sample in samples]
        keys = [path if path in by_name else sample.name for path, sample in zip(paths, samples, strict=True)]
        if missing := [key for key in keys if key not in by_name]:
            raise InputError(f"'labels' has none for {missing[0]}. Give one for each photo")
        return [label_of(by_name[key]) for key in keys]
    if not isinstance(labels, Iterable) or hasattr(labels, "columns"):
        raise InputError(f"'labels' is a {type(labels).__name__}. Give a list with one for each photo, or a file")
    if len(listed := list(labels)) != len(samples):
        raise InputError(f"'labels' has {len(listed):,} entries for {len(samples):,} photos. Give one for each")
    return list(map(label_of, listed))


def _rows_of_file(
    path: Path, samples: Sequence[Sample], options: PhotoOptions, notes: list[str]
) -> tuple[Table, list[Path | bytes]]:
    """Return a table's rows for these photos, under the photos' own names, and the photos that have one."""
    table, rows = read_rows_for(path, samples, options.file_column)
    listed = [(sample, row) for sample, row in zip(samples, rows, strict=True) if row is not None]
    if not listed:
        raise InputError(f"{path} names none of the photos, such as {samples[0].name}. Correct the names")
    if unlisted := len(samples) - len(listed):
        notes.append(f"Some images are not in {path.name}, and were left out: {unlisted:,}.")
    columns = {name: [cells[row] for _, row in listed] for name, cells in table.columns.items()}
    columns["file"] = [sample.name for sample, _ in listed]
    return replace(table, columns=columns, lines=[table.lines[row] for _, row in listed]), [s.source for s, _ in listed]


def _by_folders(samples: list[Sample], root: Path | None, notes: list[str]) -> list[Sample]:
    """Label files by their class folders, as they would be if the folder were given."""
    if root is None or not all(isinstance(sample.source, Path) for sample in samples):
        return samples
    laid_out = {found.name: found for found in read_layout(root, [root / sample.name for sample in samples]).samples}
    if any(found.label for found in laid_out.values()):
        notes.append("No labels were given, so the classes are the folders that the photos lie in.")
    found = (laid_out.get(sample.name, sample) for sample in samples)
    return [
        replace(sample, label=in_folder.label, train=in_folder.train)
        for sample, in_folder in zip(samples, found, strict=True)
    ]
