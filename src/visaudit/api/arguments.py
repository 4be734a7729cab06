"""The arguments that several public functions take."""

from collections.abc import Callable, Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Any

from PIL import Image
from torch import Tensor, nn

from visaudit.errors import InputError

FilePath = str | PathLike[str]
Model = str | nn.Module | tuple[nn.Module, Callable[[Image.Image], Tensor]]
ClassNames = FilePath | Sequence[str] | Mapping[str, int]


def images_path(images: object) -> Path:
    """Return the `images` argument as a path."""
    if not isinstance(images, str | PathLike):
        raise InputError(f"'images' is a {type(images).__name__}. Give the path of a folder, or of a table of files")
    return Path(images)


def probe_paths(probes: object) -> list[Path]:
    """Return the `probes` argument, which is one path or several, as a list."""
    given: Sequence[Any] = probes if isinstance(probes, list | tuple) else [probes]
    if odd := [path for path in given if not isinstance(path, str | PathLike)]:
        raise InputError(f"'probes' has a {type(odd[0]).__name__}. Give the path of a folder, or of a table of files")
    return [Path(path) for path in given]
