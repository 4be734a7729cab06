"""Probe sets: a user's images with concept labels, as a known dataset or with a table."""

from pathlib import Path

from visaudit.data.datasets.catalogue import DATASETS
from visaudit.data.imageset import ImageSet
from visaudit.data.labelled import load_concept_table
from visaudit.data.survey import announced, surveyed
from visaudit.errors import InputError


def load_probe_set(path: Path, pixel_range: tuple[float, float] | None = None) -> ImageSet:
    """Load a dataset that has concept labels, such as CUB, Broden or COCO, or a table or the folder that holds it."""
    if not path.is_file() and not path.is_dir():
        raise InputError(f"there is no file or folder {path}. Give images with concept labels")
    known = (dataset.as_probe_set(path) for dataset in DATASETS.values())
    images = next((images for images in known if images is not None), None)
    if images is None:
        table = path if path.is_file() else path / "labels.csv"
        if not table.is_file():
            raise InputError(
                f"{path} is not CUB, Broden or COCO, and has no labels.csv. Give the table of its concepts"
            )
        images = announced(surveyed(load_concept_table(table.parent, table), pixel_range))
    if not any(sample.attributes for sample in images.samples):
        raise InputError(f"{path} marks no concept as present. Add a column of 0 and 1 for each concept")
    return images
