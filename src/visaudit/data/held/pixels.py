"""Turns an image that Python holds, as a path, a PIL image, an array or a tensor, into a file or its content."""

import io
from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps

from visaudit.data.imageset import as_sample
from visaudit.errors import InputError

_OVERSHOOT = 0.02  # Resampling leaves values a little outside their range.
_MOST_DEVIATIONS = 16  # Normalised values stay below this, and an image whose white is 255 does not.


def is_pixels(value: Any) -> bool:
    """Return whether a value is an image itself, or Hugging Face's record of one."""
    is_record = isinstance(value, Mapping) and {"bytes", "path"} <= value.keys()
    return is_record or isinstance(value, Image.Image | bytes) or getattr(value, "ndim", 0) >= 2


def image_source(value: Any, where: str, ranged: bool) -> Path | bytes:
    """Return the image's file, or the content of one. `ranged` is whether the user said what black and white are."""
    if isinstance(value, Mapping) and is_pixels(value):
        value = value["bytes"] or value["path"]
    if isinstance(value, bytes):
        return value
    if isinstance(value, str | PathLike):
        if not is_file(value):
            raise InputError(f"{where}: there is no file {value}. Give whole paths, or paths from the current folder")
        return Path(value)
    if isinstance(value, Image.Image):
        upright = ImageOps.exif_transpose(value)
        return as_sample(upright.convert("RGB") if upright.mode in ("YCbCr", "HSV") else upright).content()
    if not is_pixels(value):
        raise InputError(f"{where} is a {type(value).__name__}, not an image. Give a path, a PIL image or an array")
    return _encoded(_eight_bit_if_plain(_channels_last(value, where), where, ranged))


def is_file(value: object) -> bool:
    """Return whether a value is the path of a file."""
    try:
        return isinstance(value, str | PathLike) and Path(value).is_file()
    except OSError:  # It is text, such as a caption, that is too long to be a path.
        return False


def _channels_last(value: Any, where: str) -> NDArray[Any]:
    if is_tensor := hasattr(value, "detach"):
        value = (value.float() if value.is_floating_point() else value).detach().cpu().numpy()
    values = np.asarray(value)
    if values.ndim == 3 and values.shape[0] in (1, 3, 4) and (is_tensor or values.shape[2] > 4):
        values = np.moveaxis(values, 0, 2)
    values = np.atleast_3d(values)
    if values.ndim != 3 or values.shape[2] not in (1, 3, 4) or values.dtype.kind not in "buif" or not values.size:
        shape = " × ".join(map(str, value.shape))
        raise InputError(
            f"{where} is an array of {shape}, not one image. Give each as height × width × 1 or 3 channels"
        )
    return values


def _eight_bit_if_plain(values: NDArray[Any], where: str, ranged: bool) -> NDArray[Any]:
    """Return pixels from 0 to 1 or 255 as eight bits. Others stay deep, and are scaled with the rest of their set."""
    if values.dtype == np.uint8 or values.dtype.kind == "b":
        return values * np.uint8(255) if values.dtype.kind == "b" else values
    if ranged or values.dtype in (np.uint16, np.int16):
        return values
    low, high = float(np.nanmin(values)), float(np.nanmax(values))
    if values.dtype.kind != "f":
        return values.astype(np.uint8) if low >= 0 and high <= 255 else values
    if low >= -_OVERSHOOT and high <= 1 + _OVERSHOOT:
        return np.rint(255 * np.nan_to_num(values).clip(0, 1)).astype(np.uint8)
    if low >= 0 and high <= 255 and (values == values.round()).all():
        return values.astype(np.uint8)
    if low < -_OVERSHOOT or high < _MOST_DEVIATIONS:
        raise InputError(
            f"{where} has values from {low:.3g} to {high:.3g}, so it looks normalised. Give the images as they are "
            "before Normalize, since the model's own preprocessing is applied to them. If these are the pixels, "
            "say what black and white are with pixel_range"
        )
    return values


def _encoded(values: NDArray[Any]) -> bytes:
    grey = values.shape[2] == 1
    values = values[..., 0] if grey else values
    if values.dtype == np.uint8:
        return as_sample(Image.fromarray(values)).content()
    import tifffile

    buffer = io.BytesIO()
    narrow = values.astype(np.float32) if values.dtype.itemsize > 2 else values
    tifffile.imwrite(buffer, narrow, photometric="minisblack" if grey else "rgb")
    return buffer.getvalue()
