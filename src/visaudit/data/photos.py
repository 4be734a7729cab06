"""The one reader of image folders: class folders, split folders, loose photos, tables, boxes or a known dataset."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from visaudit.data.boxes import boxed_photos, given_boxes, holds_boxes
from visaudit.data.cells import TABLE_SUFFIXES, parquet_records
from visaudit.data.datasets.catalogue import DATASETS
from visaudit.data.held import HeldPhotos, held_samples, read_held
from visaudit.data.images import Listing, image_files, list_files, natural_order
from visaudit.data.imageset import ImageSet, Sample
from visaudit.data.label_files import found_labels
from visaudit.data.label_tables import read_label_tables
from visaudit.data.layouts import read_layout
from visaudit.data.reading import Reading
from visaudit.data.settings import PhotoOptions
from visaudit.data.survey import announced, surveyed
from visaudit.data.tables import PhotoFolder
from visaudit.data.text import YAML_SUFFIXES
from visaudit.errors import InputError
from visaudit.progress import announce

MAX_AUDIT_PHOTOS = 100_000
_LISTED_COPIES = 10
_ANNOTATION_SUFFIXES = (*TABLE_SUFFIXES, *YAML_SUFFIXES, ".xml", ".xls", ".ods", ".names")


def load_photos(
    source: Path | HeldPhotos,
    labels: Path | None = None,
    *,
    limit: int | None = None,
    by_class: bool = False,
    groups: str | None = None,
    options: PhotoOptions | None = None,
) -> tuple[ImageSet, list[str]]:
    """Return the photos in a folder with their classes, boxes and split, and notes on how they were read.

    Args:
        source: The folder, a file of labels that lies in it, a Parquet file of images, or photos that Python holds.
        labels: A table, a COCO file, a YOLO dataset's YAML file, or a folder of VOC or YOLO files. By default, the
            labels are looked for in the folder.
        limit: The largest number of photos to accept.
        by_class: Whether to arrange class folders as a dataset to train on, instead of in the order of their files.
        groups: The table's column that says which photos belong together, such as those of one patient.
        options: The columns of the table, and the range of the pixels, where the files leave them open.
    """
    options = options or PhotoOptions()
    if isinstance(source, Path) and source.suffix.lower() == ".parquet" and source.is_file():
        records = parquet_records(source)
        has_images = any(isinstance(v, dict) and v.get("bytes") for record in records[:1] for v in record.values())
        source = HeldPhotos(records, name=source.name) if has_images else source
    if isinstance(source, HeldPhotos):
        reading = read_held(source, labels, options, groups, limit)
        images, notes = _with_classes(reading), list(reading.notes)
    else:
        images, notes = _from_folder(source, labels, options, groups, limit, by_class)
    return surveyed(images, options.pixel_range), notes


def _from_folder(
    source: Path, labels: Path | None, options: PhotoOptions, groups: str | None, limit: int | None, by_class: bool
) -> tuple[ImageSet, list[str]]:
    if source.is_file() and source.suffix.lower() in (*TABLE_SUFFIXES, *YAML_SUFFIXES) and labels is None:
        in_annotations = source.suffix.lower() == ".json" and source.absolute().parent.name.lower() == "annotations"
        source, labels = source.absolute().parents[1] if in_annotations else source.parent, source
    _require_folder(source)
    names_columns = groups is not None or bool(options.file_column or options.label_column)
    for dataset in DATASETS.values():
        if labels is None and not names_columns and (known := dataset.as_photos(source)) is not None:
            return known, []
    listing = list_files(source, limit)
    layout = read_layout(source, listing.images)
    if labels is None:
        reading = found_labels(source, listing, layout, options, groups, limit)
    elif not holds_boxes(labels):
        reading = read_label_tables([(labels, PhotoFolder(source, listing.images))], layout, options, groups, limit)
    elif names_columns:
        raise InputError(f"{labels} is not a table. Leave out --groups, --file-column and --label-column")
    elif photos := [file for file in listing.images if file not in layout.left_out]:
        reading = boxed_photos(layout.samples, given_boxes(photos, labels, list(listing.others)))
    else:
        reading = Reading([])
    if not reading.samples:
        raise InputError(f"there are no images in {source}. Give a folder of JPEG, PNG, WebP, TIFF, BMP or GIF files")
    passed_over, notes = _account(source, listing, layout.left_out, reading)
    images = replace(_with_classes(reading), passed_over=passed_over)
    return _by_class(images) if by_class and not reading.unlisted else images, notes


def load_dataset_folder(
    folder: Path | HeldPhotos, fewest: int = 1, groups: str | None = None, options: PhotoOptions | None = None
) -> ImageSet:
    """Return the photos that `load_photos` finds, with one class each at most, and tell the user of any left out."""
    _require_folder(folder)
    photos, notes = load_photos(folder, by_class=True, groups=groups, options=options)
    if several := next((sample for sample in photos.samples if len(sample.labels or ()) > 1), None):
        if not any(sample.boxes for sample in photos.samples):
            raise InputError(
                f"{several.name} has several labels ({', '.join(sorted(several.labels or ()))}), and this command "
                "needs one for each photo. Give class folders, or a table with one class in each row"
            )
        notes.append("The boxes were not used as labels, since this command needs one class for each photo.")
        unlabelled = tuple(replace(sample, label=None, labels=None) for sample in photos.samples)
        photos = replace(photos, samples=unlabelled, class_names=())
    for note in (*notes, *_about_copies(photos)):
        announce(note)
    if len(photos) < fewest:
        raise InputError(f"{folder} holds {len(photos)} images. Give at least {fewest}; a thousand is better")
    return announced(photos)


def list_photos(folder: Path | HeldPhotos, pixel_range: tuple[float, float] | None = None) -> list[Sample]:
    """Return every photo in a folder, sorted by name, for a command that needs no classes and so reads no table."""
    if isinstance(folder, HeldPhotos):
        return list(announced(surveyed(ImageSet(tuple(held_samples(folder, pixel_range))), pixel_range)).samples)
    _require_folder(folder)
    files, others = list_files(folder)
    names = {file: printable(file.relative_to(folder).as_posix()) for file in (*files, *others)}
    samples = tuple(Sample(names[file], file) for file in sorted(files, key=names.__getitem__))
    photos = ImageSet(samples, passed_over={names[file]: reason for file, reason in others.items()})
    return list(announced(surveyed(photos, pixel_range)).samples)


def load_class_folders(root: Path, rename: Mapping[str, str] | None = None) -> ImageSet:
    """Return the photos in class folders as a dataset to train on. `rename` maps folder names to class names."""
    photos, rename = _by_class(_with_classes(Reading(read_layout(root, image_files(root)).samples))), rename or {}
    samples = tuple(replace(s, label=rename.get(s.label, s.label)) for s in photos.samples if s.label)
    if not samples:
        raise InputError(f"no images in class folders under {root}. It should hold one folder per class")
    return ImageSet(samples, tuple(dict.fromkeys(rename.get(name, name) for name in photos.class_names)))


def printable(name: str) -> str:
    """Return a file name with any bytes that are not UTF-8 escaped, so that it can be written to a report."""
    return name.encode(errors="surrogateescape").decode(errors="backslashreplace")


def source_name(source: Path | HeldPhotos) -> str:
    """Return what a report calls the photos: their folder's name, or the kind of object that held them."""
    return printable(source.resolve().name) if isinstance(source, Path) else str(source)


def _require_folder(folder: Path | HeldPhotos) -> None:
    if isinstance(folder, Path) and not folder.is_dir():
        raise InputError(f"there is no folder {folder}. Give the folder that holds the photos")


def _about_copies(photos: ImageSet) -> list[str]:
    """Return a warning that lists the identical files with different classes. Only those of one size are read."""
    by_size: defaultdict[int, list[Sample]] = defaultdict(list)
    by_content: defaultdict[str, list[Sample]] = defaultdict(list)
    for sample in photos.samples:
        with suppress(OSError):
            source = sample.source
            by_size[len(source) if isinstance(source, bytes) else source.stat().st_size] += [sample] * bool(
                sample.label
            )
    for alike in by_size.values():
        for sample in alike if len({sample.label for sample in alike}) > 1 else ():
            by_content[sample.key()].append(sample)
    mixed = [same for same in by_content.values() if len({sample.label for sample in same}) > 1]
    listed = "; ".join(" = ".join(f"{s.name} ({s.label})" for s in same[:4]) for same in mixed[:_LISTED_COPIES])
    more = f"; and {len(mixed) - _LISTED_COPIES:,} more" * (len(mixed) > _LISTED_COPIES)
    return [f"Some photos are in two classes: {listed}{more}. Correct the labels, or remove the copies."] * bool(mixed)


def _with_classes(reading: Reading) -> ImageSet:
    samples = [replace(s, name=printable(s.name), label=s.label and printable(s.label)) for s in reading.samples]
    names = {name for sample in samples for name in sample.labels or [sample.label] if name}
    return ImageSet(tuple(samples), tuple(dict.fromkeys([*reading.class_names, *sorted(names)])))


def _account(
    root: Path, listing: Listing, foreign: Mapping[Path, str], reading: Reading
) -> tuple[dict[str, str], list[str]]:
    """Return why each file in the folder that was not used was passed over, and the notes for the user."""
    reasons = dict.fromkeys(listing.images, reading.unlisted) | dict(foreign) | listing.others | dict(reading.left_out)
    for file in listing.others:
        if file.suffix.lower() in _ANNOTATION_SUFFIXES:
            reasons[file] = "not used as labels"
    sources = [sample.source for sample in reading.samples if isinstance(sample.source, Path)]
    unused = reasons.keys() - {*sources, *reading.files}
    # A table may lead to a file by another path than the listing did.
    elsewhere = {file.resolve() for file in (*sources, *reading.files) if file not in reasons}
    unused = {file for file in unused if not elsewhere or file.resolve() not in elsewhere}
    notes = []
    counts = Counter(reasons[file] for file in listing.images if file in unused)
    for reason, count in counts.items():
        if reason in foreign.values() or reason.startswith("not in "):
            notes.append(f"Some images are {reason}, and were left out: {count:,}.")
    names = {file: printable(file.relative_to(root).as_posix()) for file in sorted(unused) if file.is_relative_to(root)}
    return {name: reasons[file] for file, name in names.items()}, [*notes, *reading.notes]


def _by_class(photos: ImageSet) -> ImageSet:
    """Put the training photos first and the classes in natural order. A photo without a class is held out."""
    if not photos.class_names:
        return photos
    samples = sorted(
        (sample if sample.label else replace(sample, train=False) for sample in photos.samples),
        key=lambda sample: (sample.train is False, sample.label is None, natural_order(Path(sample.label or ""))),
    )
    class_names = tuple(dict.fromkeys(sample.label for sample in samples if sample.label))
    return replace(photos, samples=tuple(samples), class_names=class_names)
