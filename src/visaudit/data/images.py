"""The one reader for image files."""

import io
import re
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps, UnidentifiedImageError

from visaudit.errors import InputError, first_line

_SUFFIXES = {".bmp", ".gif", ".jpeg", ".jpg", ".png", ".ppm", ".tif", ".tiff", ".webp"}
# Pillow would hand some other formats, such as EPS, to an outside program.
_FORMATS = ("JPEG", "PNG", "WEBP", "TIFF", "BMP", "GIF", "PPM")


def decode_image(data: bytes, name: str) -> Image.Image:
    """An upright 8-bit RGB image, with any transparency laid over white."""
    try:
        image = ImageOps.exif_transpose(Image.open(io.BytesIO(data), formats=_FORMATS))
        if image.mode.startswith("I"):
            # Pillow's own conversion clips 16-bit values instead of scaling them.
            image = Image.fromarray((np.asarray(image).clip(0, 65535) >> 8).astype(np.uint8))
        if image.has_transparency_data:
            image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
        return image.convert("RGB")
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
        cause = "not an image" if isinstance(error, UnidentifiedImageError) else first_line(error)
        raise InputError(f"cannot read the image {name} ({cause}). Replace or remove it") from error


def read_image_bytes(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise InputError(f"cannot read the image {path} ({error.strerror}). Restore or replace it") from error


def natural_order(path: Path) -> list[str | int]:
    """A sort key under which `Forest_2` comes before `Forest_10`."""
    parts = re.split(r"([0-9]+)", path.as_posix())
    return [int(part) if position % 2 else part for position, part in enumerate(parts)]


def image_files(folder: Path) -> list[Path]:
    """The images in and below `folder`, in natural order, leaving out hidden files and folders."""
    found = [
        path
        for path in sorted(folder.rglob("*"))
        if path.suffix.lower() in _SUFFIXES
        and not path.is_dir()
        and not any(part.startswith(".") for part in path.relative_to(folder).parts)
    ]
    return sorted(found, key=natural_order)
