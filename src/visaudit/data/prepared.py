"""An image set as one self-contained Parquet file, which DVC can hash and move quickly."""

from pathlib import Path

import pyarrow as pa

from visaudit.data.depth import PixelRange
from visaudit.data.imageset import Box, ImageSet, Mask, Sample
from visaudit.progress import progress_bar
from visaudit.store.files import Format

_FORMAT = Format("image-set", 2)  # Version 1 has no masks.
_BOX = pa.struct([("name", pa.string()), *((side, pa.float64()) for side in Box._fields[1:])])
_SCHEMA = pa.schema(
    [
        ("name", pa.string()),
        ("image", pa.large_binary()),
        ("label", pa.string()),
        ("train", pa.bool_()),
        ("attributes", pa.list_(pa.string())),
        ("captions", pa.list_(pa.string())),
        ("boxes", pa.list_(_BOX)),
        ("crop", _BOX),
        ("masks", pa.list_(pa.struct([("name", pa.string()), ("png", pa.binary())]))),
    ]
)


def write_image_set(path: Path, images: ImageSet) -> None:
    """Store the files' own bytes, after decoding each once so that a broken one stops the run here."""
    rows = []
    with progress_bar(f"Checking {path.stem}", len(images), "images") as bar:
        for sample in images.samples:
            sample.open()
            rows.append(
                {
                    "name": sample.name,
                    "image": sample.content(),
                    "label": sample.label,
                    "train": sample.train,
                    "attributes": sorted(sample.attributes),
                    "captions": list(sample.captions),
                    "boxes": [box._asdict() for box in sample.boxes],
                    "crop": sample.crop._asdict() if sample.crop else None,
                    "masks": [mask._asdict() for mask in sample.masks],
                }
            )
            bar.update()
    details: dict[str, object] = {
        "class_names": images.class_names,
        "attribute_names": images.attribute_names,
        "attribute_words": dict(images.attribute_words),
        "note": images.note,
    }
    if ranges := {row: sample.pixel_range for row, sample in enumerate(images.samples) if sample.pixel_range}:
        details |= {"pixel_ranges": ranges, "pixel_scaling": images.pixel_scaling}
    _FORMAT.write_table(path, pa.Table.from_pylist(rows, _SCHEMA), details)


def read_image_set(path: Path) -> ImageSet:
    """Return the image set that `write_image_set` stored."""
    table, details = _FORMAT.read_table(path)
    ranges = {int(row): PixelRange(*ends) for row, ends in details.get("pixel_ranges", {}).items()}
    samples = tuple(
        Sample(
            row["name"],
            row["image"],
            row["label"],
            row["train"],
            frozenset(row["attributes"]),
            tuple(row["captions"]),
            tuple(Box(**box) for box in row["boxes"]),
            Box(**row["crop"]) if row["crop"] else None,
            masks=tuple(Mask(**mask) for mask in row.get("masks", ())),
            pixel_range=ranges.get(position),
        )
        for position, row in enumerate(table.to_pylist())
    )
    return ImageSet(
        samples,
        tuple(details["class_names"]),
        tuple(details["attribute_names"]),
        details["attribute_words"],
        details["note"],
        pixel_scaling=details.get("pixel_scaling", ""),
    )
