"""CUB-200-2011 (Wah et al.): photos of 200 species of bird with their attributes, as its archive unpacks."""

from collections import defaultdict
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from visaudit.data.datasets import Archive, Dataset
from visaudit.data.imageset import Box, ImageSet, Sample
from visaudit.data.text import read_text
from visaudit.errors import InputError

_Row = TypeVar("_Row")
_NOT_VISIBLE = 1  # The lowest of the four certainties.


def is_cub(root: Path) -> bool:
    """Return whether a folder is, or holds, `CUB_200_2011`."""
    return (root / "CUB_200_2011").is_dir() or (root / "image_class_labels.txt").is_file()


def load_cub(root: Path, needs_attributes: bool = True) -> ImageSet:
    """Load birds cropped to their boxes, with per-image attributes. `root` is or holds `CUB_200_2011`.

    Without `needs_attributes`, a copy that has lost the files of its attributes is loaded with none.
    """
    folder = root / "CUB_200_2011" if (root / "CUB_200_2011").is_dir() else root
    files = _by_id(folder / "images.txt", lambda fields: fields[0])
    species = _by_id(folder / "classes.txt", lambda fields: fields[0].split(".", 1)[-1].replace("_", " "))
    labels = _by_id(folder / "image_class_labels.txt", lambda fields: species[int(fields[0])])
    train = _by_id(folder / "train_test_split.txt", lambda fields: bool(int(fields[0])))
    boxes = _by_id(folder / "bounding_boxes.txt", lambda fields: Box("bird", *map(float, fields[:4])))
    name_list, marks = _attribute_list(folder), folder / "attributes" / "image_attribute_labels.txt"
    with_attributes = needs_attributes or (name_list.is_file() and marks.is_file())
    names = _by_id(name_list, lambda fields: fields[0]) if with_attributes else {}

    present: defaultdict[int, set[str]] = defaultdict(set)
    unseen: defaultdict[int, set[str]] = defaultdict(set)

    def record(image: int, fields: list[str]) -> None:
        # Later fields are not read: some official rows have one too many.
        name = names[int(fields[0])]
        marked = present[image]
        if int(fields[1]):
            marked.add(name)
        elif int(fields[2]) == _NOT_VISIBLE:
            unseen[image].add(name)

    listed = {"class": set(labels), "split": set(train), "box": set(boxes)}
    if with_attributes:
        _each_row(marks, record)
        listed["attribute labels"] = set(present)
    for what, ids in listed.items():
        if missing := files.keys() - ids:
            raise InputError(f"image {min(missing)} in {folder} has no {what}. Unpack CUB-200-2011 again")
    samples = tuple(
        Sample(
            file,
            folder / "images" / file,
            labels[id_],
            train[id_],
            frozenset(present[id_]),
            crop=boxes[id_],
            unseen=frozenset(unseen[id_]),
        )
        for id_, file in files.items()
    )
    reduced = with_attributes and not any(map(_repeats_a_group, samples))
    note = "reduced labels: one value per attribute group" if reduced else ""
    return ImageSet(samples, tuple(species.values()), tuple(names.values()), note=note)


def _repeats_a_group(sample: Sample) -> bool:
    return len({name.split("::")[0] for name in sample.attributes}) < len(sample.attributes)


def _attribute_list(folder: Path) -> Path:
    """Find `attributes.txt`, which the archive unpacks beside its folder and which copies move inside."""
    places = [place / "attributes.txt" for place in (folder.resolve().parent, folder, folder / "attributes")]
    return next((place for place in places if place.is_file()), places[0])


def _by_id(path: Path, parse: Callable[[list[str]], _Row]) -> dict[int, _Row]:
    rows: dict[int, _Row] = {}
    _each_row(path, lambda id_, fields: rows.update({id_: parse(fields)}))
    return rows


def _each_row(path: Path, handle: Callable[[int, list[str]], None]) -> None:
    if not path.is_file():
        raise InputError(f"{path} is missing. Unpack the whole CUB-200-2011 archive there")
    for number, line in enumerate(read_text(path).splitlines(), start=1):
        if fields := line.split():
            try:
                handle(int(fields[0]), fields[1:])
            except (ValueError, LookupError, TypeError):
                raise InputError(
                    f"cannot read line {number} of {path}: {line[:60]!r}. Unpack CUB-200-2011 again"
                ) from None


DATASET = Dataset(
    name="cub",
    title="CUB-200-2011",
    holds=("**/images.txt", "**/attributes.txt", "**/attributes/image_attribute_labels.txt", "**/images/*/*.jpg"),
    images=11_788,
    gigabytes=1.2,
    archives=(
        Archive(
            "https://data.caltech.edu/records/65de6-vp158/files/CUB_200_2011.tgz",
            "97eceeb196236b17998738112f37df78",
            "CUB_200_2011/images.txt",
        ),
    ),
    load=lambda root, _: load_cub(root),
    as_photos=lambda root: load_cub(root, needs_attributes=False) if is_cub(root) else None,
    as_probe_set=lambda root: load_cub(root) if is_cub(root) else None,
)
