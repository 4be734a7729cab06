"""Tables of labels, as people, Kaggle, Roboflow and Hugging Face write them."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

from visaudit.data.boxes import boxed_photos
from visaudit.data.boxes.annotation import Annotation, Annotations, box_between, stated_size
from visaudit.data.boxes.objects import OBJECTS, has_objects, with_objects
from visaudit.data.columns import unclear_columns
from visaudit.data.imageset import Sample
from visaudit.data.label_cells import Labels, class_flags, is_record, listed_labels, marked_labels
from visaudit.data.labelled import described_samples, numbers_the_rows, one_spelling
from visaudit.data.layouts import Layout
from visaudit.data.reading import Reading, with_labels
from visaudit.data.settings import PhotoOptions
from visaudit.data.tables import PhotoFolder, Table, number_in, plain, read_photo_table, usual_column
from visaudit.errors import InputError

_LABEL_NAMES = {
    *("labels", "classes", "categories", "tags", "tag", "target", "targets", "y", "groundtruth", "truelabel"),
    *("classid", "labelid", "categoryid", "labelname", "categoryname", "classlabel", "findinglabels"),
    *("diagnosis", "dx", "breed", "species"),
}
_NOT_LABELS = {
    *("split", "set", "fold", "kfold", "id"),
    *(name + ending for name in ("patient", "subject", "video", "site", "hospital", "group") for ending in ("", "id")),
}
_SELDOM_CLASSES = {"caption", "text", "prompt", "score", "url", "width", "height"}
_MOST_WORDS = 4  # Cells that have more on average are sentences.
_CORNERS = ("xmin", "ymin", "xmax", "ymax")
_FEWEST_REPEATED, _REPEATED_SHARE = 2, 0.1  # Fewer photos with a second row are more likely to be slips.


class NoLabelsError(InputError):
    """A table has no column that is plainly the labels. `in_doubt` is whether it has some that could be."""

    def __init__(self, message: str, in_doubt: bool) -> None:
        super().__init__(message)
        self.in_doubt = in_doubt


class RowLabels(NamedTuple):
    """Each row's labels, the columns that they came from, and what the user should be told of them."""

    labels: list[Labels]
    columns: list[str]
    class_names: list[str]
    notes: list[str]


def read_label_tables(
    tables: Sequence[tuple[Path, PhotoFolder]],
    layout: Layout,
    options: PhotoOptions,
    groups: str | None,
    limit: int | None,
) -> Reading:
    """Return the photos that tables list, each in its own folder, with their labels, groups and other columns.

    A table that only describes the photos, such as by their patients, takes their classes from their folders.
    """
    readings = []
    for path, photos in tables:
        table = read_photo_table(path, partial(photos.find, table_folder=path.parent), options.file_column)
        if limit and len(set(table.columns["file"])) > limit:
            raise InputError(f"{path} lists over {limit:,} images. Give a sample of them; a few thousand are plenty")
        readings.append(_read(table, photos, layout, options, groups))
    samples = [sample for reading in readings for sample in reading.samples]
    notes = [note for reading in readings for note in reading.notes]
    joined = Reading(
        samples,
        [path for path, _ in tables],
        list(dict.fromkeys(notes)),
        {file: why for reading in readings for file, why in reading.left_out.items()},
        f"not in {tables[0][0].name}",
        list(dict.fromkeys(name for reading in readings for name in reading.class_names)),
    )
    return settled(joined, tables[0][0].name, groups)


def settled(reading: Reading, origin: str, groups: str | None) -> Reading:
    """Give each class one spelling, and keep the sets of labels only if a photo has several labels or has boxes."""
    samples, notes = reading.samples, list(reading.notes)
    spelling = one_spelling(name for sample in samples for name in sample.labels or ())
    if merged := [f"{name!r} as {usual!r}" for name, usual in spelling.items() if name != usual]:
        notes.append(f"Classes in {origin} that are spelt alike were read as one: {', '.join(merged[:5])}.")
        samples = [_respelt(sample, spelling) for sample in samples]
    several = [sample.name for sample in samples if len(sample.labels or ()) > 1]
    class_names = [spelling.get(name, name) for name in reading.class_names]
    if not any(sample.boxes for sample in samples):
        if not several:
            samples, class_names = [replace(sample, labels=None) for sample in samples], []
        elif len(several) < _REPEATED_SHARE * len(samples):
            notes.append(
                f"{origin} gives several labels to only a few photos, such as {several[0]}: {len(several):,}. "
                "If each photo has one class, correct them."
            )
    if groups is not None and (ungrouped := sum(sample.group is None for sample in samples)):
        notes.append(f"Some photos have no '{groups}' in {origin}, and each counts as its own group: {ungrouped:,}.")
    notes += [
        f"The column '{name}' of {origin} was not read as numbers: its commas could mark decimals or thousands. "
        "Write them with a decimal point and no separators."
        for name in unclear_columns(samples)
    ]
    return replace(reading, samples=samples, notes=notes, class_names=class_names)


def _respelt(sample: Sample, spelling: dict[str, str]) -> Sample:
    boxes = tuple(box._replace(name=spelling[box.name]) for box in sample.boxes)
    return with_labels(replace(sample, boxes=boxes), (spelling[name] for name in sample.labels or ()))


def row_labels(table: Table, wanted: Sequence[str], groups: str | None) -> RowLabels:
    """Return the labels in the `wanted` columns or, if none is named, in those that plainly hold them."""
    try:
        columns = list(dict.fromkeys(map(table.column, wanted)))
    except InputError as error:
        raise InputError(f"--label-column: {error}") from error
    if "file" in columns:
        raise InputError(f"--label-column names the column of {table.path} that names the photos. Name another")
    columns, notes = (columns, []) if columns else _label_columns(table, groups)
    if len(columns) > 1:
        classes = [column for column in columns if column != "unlabeled"]  # Roboflow's column for photos with no class.
        return RowLabels(marked_labels(table, classes), columns, [table.titles.get(c, c) for c in classes], notes)
    table.require_one_line(columns[0])
    labels, doubts = listed_labels(table, columns[0])
    return RowLabels(labels, columns, [], notes + doubts)


def _label_columns(table: Table, groups: str | None) -> tuple[list[str], list[str]]:
    """Return the one column of labels, or the column of each class, and a note unless the choice is beyond doubt."""
    if usual := usual_column(table.path, list(table.columns), "class"):
        return [usual], []
    others = [
        name
        for name, cells in table.columns.items()
        if name != "file" and plain(name) not in {*_NOT_LABELS, plain(groups or "")}
        if any(cells) and not numbers_the_rows(name, cells)
        if plain(name) not in _SELDOM_CLASSES or None not in class_flags(cells)
    ]
    if not table.titles and len(others) > 1:
        others = _without_header(table, others)
    if len(others) > 1 and all(None not in class_flags(table.columns[name]) for name in others) and table.titles:
        return others, [f"The labels were read from a column for each class in {table.path.name}: {_listed(others)}."]
    likely = [name for name in others if plain(name) in _LABEL_NAMES] or others
    if len(likely) == 1 and (plain(likely[0]) in _LABEL_NAMES or _could_be_classes(table.columns[likely[0]])):
        return likely, [f"The labels were read from the column '{likely[0]}' of {table.path.name}."]
    choices = _listed([name for name in table.columns if name != "file"])
    raise NoLabelsError(
        f"cannot tell which column of {table.path} holds the labels: {choices}. Call it 'class', or name it with "
        "--label-column, or name a column for each class",
        in_doubt=bool(others),
    )


def _without_header(table: Table, others: list[str]) -> list[str]:
    """Leave out a column of row numbers that comes before the names."""
    first = table.columns[others[0]]
    counts = others[0] == "1" and all(map(str.isdecimal, first)) and len(set(first)) == len(first)
    return others[counts:]


def _could_be_classes(cells: list[str]) -> bool:
    """Return whether a column is not one of measurements, or of captions or ids that differ in every row."""
    numbers = [number_in(cell) for cell in cells]
    if any(map(is_record, cells)) or sum(len(cell.split()) for cell in cells) > _MOST_WORDS * len(cells):
        return False
    return not any(n is not None and not n.is_integer() for n in numbers) and len(set(cells)) < max(20, len(cells))


def _listed(names: Sequence[str]) -> str:
    return ", ".join(names[:20]) + ", ..." * (len(names) > 20)


def object_reading(
    table: Table, files: Sequence[Path | bytes], options: PhotoOptions, groups: str | None
) -> Reading | None:
    """Return the photos with the boxes in a column of objects, unless there is none or another column has labels."""
    usual = usual_column(table.path, list(table.columns), "class") if has_objects(table) else None
    if options.label_column or not has_objects(table) or (usual and set(table.columns[usual]) - {"", "[]"}):
        return None
    return with_objects(table, described_samples(table, files, groups, ["file", OBJECTS, usual or OBJECTS]))


def _read(table: Table, photos: PhotoFolder, layout: Layout, options: PhotoOptions, groups: str | None) -> Reading:
    if has_objects(table) and (boxed := object_reading(table, files := table.files("file", photos), options, groups)):
        named = (replace(s, name=_name(s.name, f, photos.folder)) for s, f in zip(boxed.samples, files, strict=True))
        return replace(boxed, samples=list(named))
    try:
        found = row_labels(table, options.label_column, groups)
        files = table.files("file", photos, repeats=True)
    except NoLabelsError as error:
        folders = {sample.source: sample.label for sample in layout.samples if sample.label}
        if error.in_doubt or len(set(folders.values())) < 2:
            raise
        files = table.files("file", photos)
        note = f"{table.path.name} has no labels, so the classes are those of the folders."
        found = RowLabels([(folders[file],) if file in folders else () for file in files], [], [], [note])
    corners = [name for corner in _CORNERS for name in table.columns if plain(name) == corner]
    has_boxes = len(corners) == len(_CORNERS) and all(len(labels) < 2 for labels in found.labels)
    samples = described_samples(table, files, groups, ["file", *found.columns, *corners * has_boxes])
    samples = [replace(s, name=_name(s.name, file, photos.folder)) for s, file in zip(samples, files, strict=True)]
    merged, repeats = merge_rows(table, samples, found.labels, files, has_boxes)
    if has_boxes:
        boxed = boxed_photos(merged, _annotations(table, files, found.labels, corners))
        return replace(boxed, notes=[*found.notes, *boxed.notes])
    return Reading(merged, notes=[*found.notes, *repeats], class_names=found.class_names)


def merge_rows(
    table: Table, samples: list[Sample], labels: list[Labels], photos: Sequence[object], has_boxes: bool = False
) -> tuple[list[Sample], list[str]]:
    """Return a sample for each distinct entry of `photos`, with the labels of all its rows, and a note on repeats."""
    rows_of: defaultdict[object, list[int]] = defaultdict(list)
    for row, photo in enumerate(photos):
        rows_of[photo].append(row)
    notes = []
    if not has_boxes and len(rows_of) < len(photos):
        _require_meant_repeats(table, photos, labels, list(rows_of.values()))
        notes.append(f"A photo with several rows in {table.path.name} was given the labels of them all.")
    merged = []
    for rows in rows_of.values():
        sample = samples[rows[0]]
        if len({samples[row].group for row in rows}) > 1:
            raise table.fault(rows[-1], f"{sample.name!r} is in another group on an earlier line. Correct one of them")
        if len(rows) > 1:  # A cell that differs between a photo's rows is about a label, and not about the photo.
            shared = set(sample.columns).intersection(*(samples[row].columns for row in rows))
            sample = replace(
                sample, columns=tuple(cell if cell in shared else (cell[0], "") for cell in sample.columns)
            )
        merged.append(with_labels(sample, (label for row in rows for label in labels[row])))
    return merged, notes


def _name(written: str, file: Path, folder: Path) -> str:
    """Return the name as written if it is the photo's path, and otherwise the photo's path in the folder."""
    written = written.replace("\\", "/")
    return (
        written if folder / written == file or not file.is_relative_to(folder) else file.relative_to(folder).as_posix()
    )


def _require_meant_repeats(
    table: Table, photos: Sequence[object], labels: list[Labels], rows_of: list[list[int]]
) -> None:
    """Refuse repeated photos, unless the table plainly has a row for each of a photo's labels."""
    repeated = [rows for rows in rows_of if len(rows) > 1]
    alike = all(len({table.columns["file"][row] for row in rows}) == 1 for rows in repeated)
    many = len(repeated) >= max(_FEWEST_REPEATED, _REPEATED_SHARE * len(rows_of))
    if alike and many and all(len(labels[row]) == 1 for rows in repeated for row in rows):
        table.require_distinct(zip(photos, labels, strict=True))
    else:
        table.require_distinct(photos, advice=", or write a photo's several labels in one cell, as cat|dog")


def _annotations(table: Table, files: list[Path], labels: list[Labels], corners: list[str]) -> Annotations:
    """Read a row for each box, as TensorFlow's tools and Roboflow write. A photo with none has empty corners."""
    found: dict[Path, Annotation] = {}
    for row, file in enumerate(files):
        width, height = (
            number_in(table.columns[side][row]) if side in table.columns else 0 for side in ("width", "height")
        )
        annotation = found.setdefault(file, Annotation(stated_size(width, height)))
        if any(cells := [table.columns[corner][row] for corner in corners]):
            try:
                annotation.boxes.append(box_between(labels[row][0], *(float(cell.replace(",", ".")) for cell in cells)))
            except (ValueError, IndexError) as error:
                raise table.fault(row, f"{', '.join(cells)} and its class are not a box. Correct them") from error
    boxes = [box for annotation in found.values() for box in annotation.boxes]
    if all(box.x + box.width <= 1.001 and box.y + box.height <= 1.001 for box in boxes):
        found = {file: replace(annotation, size=None, in_shares=True) for file, annotation in found.items()}
    return Annotations(found, sorted({box.name for box in boxes}), [table.path])
