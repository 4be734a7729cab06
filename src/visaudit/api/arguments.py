"""The arguments that several public functions take."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Any

from PIL import Image
from torch import Tensor, nn
from torch.utils.data import Dataset

from visaudit.data.held import HeldPhotos
from visaudit.errors import InputError

FilePath = str | PathLike[str]
Model = str | nn.Module | tuple[nn.Module, Callable[[Image.Image], Tensor]] | Callable[[list[Image.Image]], Any]
Images = FilePath | Dataset[Any] | Iterable[Any]
Labels = FilePath | Iterable[Any]
ClassNames = FilePath | Sequence[str] | Mapping[str, int]


def photo_source(images: object, labels: object = None) -> tuple[Path | HeldPhotos, Path | None]:
    """Return the `images` argument as a path or as photos that Python holds, and `labels` if it is a path."""
    table = Path(labels) if isinstance(labels, str | PathLike) else None
    if not isinstance(images, str | PathLike):
        return HeldPhotos(images, None if table else labels), table
    if labels is not None and table is None:
        raise InputError(
            f"'labels' is a {type(labels).__name__}, and 'images' is a folder. Give the path of a table as 'labels', "
            "or a list of paths or a data frame as 'images'"
        )
    return Path(images), table


def probe_paths(probes: object) -> list[Path]:
    """Return the `probes` argument, which is one path or several, as a list."""
    given: Sequence[Any] = probes if isinstance(probes, list | tuple) else [probes]
    if odd := [path for path in given if not isinstance(path, str | PathLike)]:
        raise InputError(f"'probes' has a {type(odd[0]).__name__}. Give the path of a folder, or of a table of files")
    return [Path(path) for path in given]
