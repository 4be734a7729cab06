"""COCO's val2017 photos, and any other boxes and captions in COCO's JSON format."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from visaudit.data.datasets import Archive, Dataset, LoadOptions
from visaudit.data.imageset import Box, ImageSet, Mask, Sample
from visaudit.data.regions import outline_mask
from visaudit.data.text import read_json
from visaudit.errors import InputError

_HOST = "http://images.cocodataset.org"  # Its certificate is for another name, so the checksums do that job.


def load_coco(image_folder: Path, annotation_files: Sequence[Path], masks: bool = False) -> ImageSet:
    """Merge instance and caption files by file name. Each boxed category becomes an attribute.

    `masks` also draws the objects' outlines, where the files have them. Crowds have none, and are left out of a mask.
    """
    files: dict[str, None] = {}
    categories: dict[str, None] = {}
    captions: defaultdict[str, list[str]] = defaultdict(list)
    boxes: defaultdict[str, list[Box]] = defaultdict(list)
    drawn: defaultdict[str, list[Mask]] = defaultdict(list)
    for path in annotation_files:
        content = read_json(path)
        try:
            file_of = {image["id"]: str(image["file_name"]) for image in content["images"]}
            name_of = {category["id"]: str(category["name"]) for category in content.get("categories", [])}
            image_of = {image["id"]: image for image in content["images"]}
            for annotation in content["annotations"]:
                file = file_of[annotation["image_id"]]
                if "caption" in annotation:
                    captions[file].append(annotation["caption"].strip())
                if "bbox" in annotation:
                    boxes[file].append(Box(name_of[annotation["category_id"]], *map(float, annotation["bbox"])))
                    if masks and isinstance(outlines := annotation.get("segmentation"), list) and outlines:
                        image = image_of[annotation["image_id"]]
                        drawn[file].append(
                            outline_mask(boxes[file][-1].name, outlines, image["width"], image["height"])
                        )
        except (KeyError, TypeError, ValueError, AttributeError) as error:
            cause = f"nothing is listed under {error}" if isinstance(error, KeyError) else str(error)
            raise InputError(f"{path} is not in COCO format ({cause}). Repair or replace it") from error
        files.update(dict.fromkeys(file_of.values()))
        categories.update(dict.fromkeys(name_of.values()))
    samples = tuple(
        Sample(
            file,
            image_folder / file,
            attributes=frozenset(box.name for box in boxes[file]),
            captions=tuple(captions[file]),
            boxes=tuple(boxes[file]),
            masks=tuple(drawn[file]),
        )
        for file in sorted(files)
    )
    return ImageSet(samples, attribute_names=tuple(categories))


def _load(root: Path, options: LoadOptions) -> ImageSet:
    return load_coco(root / options.images, [root / file for file in options.annotations])


def _as_probe_set(path: Path) -> ImageSet | None:
    """Load an instance file, or a folder that has one such file and no table of labels."""
    if path.is_file():
        return _load_instances(path) if path.suffix.lower() == ".json" else None
    files = sorted([*path.glob("instances*.json"), *path.glob("annotations/instances*.json")])
    if not files or (path / "labels.csv").is_file():
        return None
    if len(files) > 1:
        raise InputError(f"{path} has {len(files)} instance files. Give one of them, such as {files[-1]}")
    return _load_instances(files[0])


def _load_instances(file: Path) -> ImageSet:
    """Find the photos of annotations/instances_val2017.json in val2017/, or else in images/ or beside the file."""
    homes, names = (file.parent, file.absolute().parent.parent), (file.stem.removeprefix("instances_"), "images")
    folder = next((home / name for home in homes for name in names if (home / name).is_dir()), file.parent)
    return load_coco(folder, [file], masks=True)


DATASET = Dataset(
    name="coco",
    title="COCO val2017",
    holds=("val2017/*.jpg", "annotations/instances_val2017.json", "annotations/captions_val2017.json"),
    images=5_000,
    gigabytes=1.1,
    archives=(
        Archive(f"{_HOST}/zips/val2017.zip", "442b8da7639aecaf257c1dceb8ba8c80", "val2017"),
        Archive(
            f"{_HOST}/annotations/annotations_trainval2017.zip",
            "f4bbac642086de4f52a3fdda2de5fa2c",
            "annotations/instances_val2017.json",
            keep=("annotations/instances_val2017.json", "annotations/captions_*.json"),
        ),
    ),
    load=_load,
    as_probe_set=_as_probe_set,
)
