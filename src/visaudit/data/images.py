"""The listing, decoding and encoding of image files."""

import io
import os
import re
import warnings
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import ExifTags, Image, ImageOps, UnidentifiedImageError, features

from visaudit.errors import InputError, first_line

MAX_PIXELS = 150_000_000
# HEIC cannot be decoded. It is listed so that such photos are reported, and not silently passed over.
_SUFFIXES = {".avif", ".bmp", ".gif", ".heic", ".heif", ".jpeg", ".jpg", ".png", ".ppm", ".tif", ".tiff", ".webp"}
_SIGNATURE = re.compile(rb"\xff\xd8\xff|\x89PNG|GIF8[79]a|RIFF....WEBP|II\*\0|MM\0\*", re.DOTALL)
# Pillow would hand some other formats, such as EPS, to an outside program.
_FORMATS = (
    "JPEG",
    "PNG",
    "WEBP",
    "TIFF",
    "BMP",
    "GIF",
    "PPM",
    *["AVIF"] * ("avif" in features.get_supported_modules()),
)
_SYSTEM_FOLDERS = {"__MACOSX", "@eaDir", "$RECYCLE.BIN", "__pycache__"}


class ImageError(InputError):
    """An image cannot be read. `cause` says why, in a few words."""

    def __init__(self, name: object, cause: str) -> None:
        super().__init__(f"cannot read the image {name} ({cause}). Replace or remove it")
        self.cause = cause


def decode_image(data: bytes, name: str, at_least: int | None = None) -> Image.Image:
    """Return an upright 8-bit RGB image, with any transparency laid over white.

    With `at_least`, a large JPEG may come back smaller, down to that many pixels a side, and several times sooner.
    """
    too_large = f"over {MAX_PIXELS // 10**6} megapixels"
    try:
        with warnings.catch_warnings(action="ignore"):  # About size, which is checked here, and about odd EXIF.
            image: Image.Image = Image.open(io.BytesIO(data), formats=_FORMATS)
            if image.width * image.height > MAX_PIXELS:
                raise Image.DecompressionBombError
            if at_least:
                image.draft(None, (at_least, at_least))
            image = _eight_bit(ImageOps.exif_transpose(image))
        if image.has_transparency_data:
            image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
        return image.convert("RGB")
    except Image.DecompressionBombError as error:
        raise ImageError(name, too_large) from error
    except UnidentifiedImageError as error:
        heic = data[4:11] in (b"ftyphei", b"ftypmif")
        raise ImageError(name, "HEIC; convert it to JPEG" if heic else "not an image" if data else "empty") from error
    except Exception as error:  # Each kind of damage has an error type of its own.
        raise ImageError(name, first_line(error)) from error


def _eight_bit(image: Image.Image) -> Image.Image:
    """Scale a deep image to eight bits, where Pillow's conversion would clip it."""
    if image.mode.startswith("I"):
        return Image.fromarray((np.asarray(image).clip(0, 65535) >> 8).astype(np.uint8))
    if image.mode == "F":
        values = np.nan_to_num(np.asarray(image))
        white = next((top for top in (1, 255) if values.max() <= top), 65535)
        return Image.fromarray(np.rint(values * (255 / white)).clip(0, 255).astype(np.uint8))
    return image


class Header(NamedTuple):
    """An image file's width and height when it is upright, and the name of its format."""

    size: tuple[int, int]
    format: str


def image_header(data: bytes) -> Header:
    """Read the header of an image that `decode_image` accepts, without decoding its pixels."""
    with warnings.catch_warnings(action="ignore"):
        image = Image.open(io.BytesIO(data), formats=_FORMATS)
        on_its_side = image.getexif().get(ExifTags.Base.Orientation, 1) in (5, 6, 7, 8)
    return Header(image.size[::-1] if on_its_side else image.size, str(image.format))


def read_image_bytes(path: Path) -> bytes:
    """Return the content of an image file, or raise `ImageError`."""
    try:
        return path.read_bytes()
    except OSError as error:
        raise ImageError(path, str(error.strerror)) from error


def natural_order(path: Path) -> list[str | int]:
    """Return a sort key under which `Forest_2` comes before `Forest_10`."""
    parts = re.split(r"([0-9]+)", path.as_posix())
    return [int(part) if position % 2 else part for position, part in enumerate(parts)]


def image_files(folder: Path, limit: int | None = None) -> list[Path]:
    """Return the images in and below `folder`, found by extension or content, in natural order.

    Hidden ones are left out. A folder with more than `limit` images is refused.
    """
    found: list[Path] = []
    visited = set()
    for place, folders, names in os.walk(folder, followlinks=True):
        if (real := Path(place).resolve()) in visited:  # A link back to a folder that has been listed.
            folders.clear()
            continue
        visited.add(real)
        folders[:] = sorted(name for name in folders if not name.startswith(".") and name not in _SYSTEM_FOLDERS)
        found += filter(_is_image, (Path(place, name) for name in sorted(names) if not name.startswith(".")))
        if limit and len(found) > limit:
            raise InputError(f"{folder} holds over {limit:,} images. Give a sample of them; a few thousand are plenty")
    return sorted(found, key=natural_order)


def _is_image(path: Path) -> bool:
    if path.suffix.lower() in _SUFFIXES:
        return path.is_file() or not path.exists()  # A dead link is reported. A pipe would never finish.
    if not path.is_file() or not os.access(path, os.R_OK):
        return False
    with path.open("rb") as file:
        return bool(_SIGNATURE.match(file.read(12)))


def jpeg_bytes(image: Image.Image, longest_side: int) -> bytes:
    """Return the image as a JPEG file, shrunk to at most `longest_side` pixels."""
    small, buffer = image.copy(), io.BytesIO()
    small.thumbnail((longest_side, longest_side))
    small.save(buffer, "JPEG", quality=85)
    return buffer.getvalue()
