"""The named datasets, one to a module, and the types that describe them.

Each dataset's module defines `DATASET`, which `catalogue.py` lists. This file imports no NumPy, so that
`visaudit --help` can name the datasets.
"""

import pkgutil
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

if TYPE_CHECKING:
    from visaudit.data.imageset import ImageSet

_SHARED_MODULES = ("catalogue", "download", "fetch", "unpack")
DATASET_NAMES = tuple(module.name for module in pkgutil.iter_modules(__path__) if module.name not in _SHARED_MODULES)
# The values of `format` in params.yaml: three general layouts, and each dataset's name for its layout.
FORMATS = ("scenes", "folders", "labelled", *DATASET_NAMES)


@dataclass(frozen=True)
class Archive:
    """A file to download and unpack.

    Attributes:
        url: Where its publisher keeps it.
        md5: Its checksum, if one is known. docs/datasets.md says where each comes from.
        landmark: A path inside the dataset's folder. The folders that lead to it in the archive are dropped.
        keep: Patterns for the files to unpack.
    """

    url: str
    md5: str | None
    landmark: str
    keep: tuple[str, ...] = ("*",)

    @property
    def file_name(self) -> str:
        """The last part of the URL."""
        return self.url.rpartition("/")[2]


class LoadOptions(Protocol):
    """The parts of a dataset's entry in params.yaml that a loader may read."""

    @property
    def images(self) -> str:
        """The folder of photos, inside the dataset's folder."""

    @property
    def annotations(self) -> Sequence[str]:
        """The annotation files, inside the dataset's folder."""

    @property
    def source(self) -> str | None:
        """The one part to keep of a dataset that was gathered from several sources."""


@dataclass(frozen=True)
class Dataset:
    """A published dataset: where to get it, what its folder holds and how to read it.

    Attributes:
        name: The name of its module, of its folder and of its `format` in params.yaml.
        title: The name that people know it by.
        holds: A glob pattern for each thing that a whole copy contains.
        images: The number of images in the publisher's copy.
        gigabytes: The size of the download.
        archives: The files to download, if it can be downloaded without a person.
        steps: Otherwise, what a person must do. `{folder}` stands for its folder and `{data}` for the one above.
        derived_from: For a part of another dataset, that dataset's folder name and a function that takes that folder
            and writes the part into a new one.
        load: Its loader for the pipeline, which takes its folder. The default reads class folders.
        as_photos: A function that loads a folder which a user gives as photos, or returns None if it is not this
            dataset.
        as_probe_set: The same for a path that a user gives as images with concept labels.
    """

    name: str
    title: str
    holds: tuple[str, ...]
    images: int
    gigabytes: float
    archives: tuple[Archive, ...] = ()
    steps: tuple[str, ...] = ()
    derived_from: tuple[str, Callable[[Path, Path], None]] | None = None
    load: "Callable[[Path, LoadOptions], ImageSet] | None" = None
    as_photos: "Callable[[Path], ImageSet | None]" = lambda _: None
    as_probe_set: "Callable[[Path], ImageSet | None]" = lambda _: None

    def lacks(self, folder: Path) -> str | None:
        """Return the first pattern of `holds` that the folder does not match, or None if the copy is whole."""
        return next((pattern for pattern in self.holds if not any(folder.glob(pattern))), None)
