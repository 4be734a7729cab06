"""A user's images with concept labels, in whichever of the known layouts."""

from pathlib import Path

from visaudit.data.datasets.broden import is_broden, load_broden
from visaudit.data.datasets.coco import load_coco
from visaudit.data.datasets.cub import is_cub, load_cub
from visaudit.data.imageset import ImageSet
from visaudit.data.labelled import load_concept_table
from visaudit.errors import InputError


def load_probe_set(path: Path) -> ImageSet:
    """CUB, Broden or one of its sources, COCO's folder or instance file, or a table or the folder that holds it."""
    if path.is_file():
        images = _coco(path) if path.suffix.lower() == ".json" else load_concept_table(path.parent, path)
    elif not path.is_dir():
        raise InputError(f"there is no file or folder {path}. Give images with concept labels")
    elif is_cub(path):
        images = load_cub(path)
    elif is_broden(path):
        images = load_broden(path)
    elif is_broden(root := path.absolute().parent.parent):
        images = load_broden(root, path.absolute().name)
    elif (path / "labels.csv").is_file():
        images = load_concept_table(path, path / "labels.csv")
    elif len(files := sorted([*path.glob("instances*.json"), *path.glob("annotations/instances*.json")])) == 1:
        images = _coco(files[0])
    elif files:
        raise InputError(f"{path} has {len(files)} instance files. Give one of them, such as {files[-1]}")
    else:
        raise InputError(f"{path} is not CUB, Broden or COCO, and has no labels.csv. Give the table of its concepts")
    if not any(sample.attributes for sample in images.samples):
        raise InputError(f"{path} marks no concept as present. Add a column of 0 and 1 for each concept")
    return images


def _coco(file: Path) -> ImageSet:
    """The photos of annotations/instances_val2017.json are in val2017/, and others' in images/ or beside the file."""
    homes, names = (file.parent, file.absolute().parent.parent), (file.stem.removeprefix("instances_"), "images")
    folder = next((home / name for home in homes for name in names if (home / name).is_dir()), file.parent)
    return load_coco(folder, [file], masks=True)
