"""The listing, decoding and encoding of image files."""

import heapq
import io
import os
import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path
from typing import BinaryIO, NamedTuple

import numpy as np
from PIL import ExifTags, Image, ImageOps, UnidentifiedImageError

from visaudit.data.depth import DeepPixels, PixelRange, Storage
from visaudit.data.dicom import dicom_pixels, dicom_storage
from visaudit.data.tiff import tiff_pixels, tiff_storage
from visaudit.errors import InputError, first_line, missing_extra

MAX_PIXELS = 150_000_000
# Models enlarge an image until its shorter side fits, which takes gigabytes for a thin strip.
MAX_ASPECT = 100
_SUFFIXES = {
    f".{suffix}"
    for suffix in "apng avif bmp dcm dds dib dicom gif heic heif hif j2c j2k jfif jp2 jpe jpeg jpf jpg jpx mpo pbm pcx "
    "pfm pgm png pnm ppm psd qoi ras sgi tga tif tiff webp".split()
}
# Most of these pass for TIFF files, whose first page is only a small preview.
_RAW_SUFFIXES = {
    f".{suffix}"
    for suffix in "3fr arw cr2 cr3 crw dcr dng erf iiq kdc mef mos mrw nef nrw orf pef raf raw rw2 rwl sr2 srf srw "
    "x3f".split()
}
_TIFF, _HEIC, _DICOM = rb"II[*+]\0|MM\0[*+]", rb"....ftyp(hei|hev|mif1|msf1)", rb".{128}DICM"
_BARE_DICOM = rb"[\x02\x08]\0[\0-\x16]\0([A-Z]{2}|.\0\0\0)"  # Without its preamble, it starts with one of its tags.
_OTHERS = rb"\xff\xd8\xff|\x89PNG|GIF8[79]a|RIFF....WEBP|....ftypavi|....jP  |\xff\x4f\xff\x51|BM....\0\0\0\0"
_SIGNATURE = re.compile(b"|".join((_TIFF, _HEIC, _DICOM, _OTHERS)), re.DOTALL)
_SIGNATURE_BYTES = 132
# Pillow would hand some other formats, such as EPS, to an outside program. TGA has no signature, and so comes last.
_FORMATS = "JPEG PNG WEBP TIFF BMP GIF PPM AVIF JPEG2000 PSD QOI DDS SGI SUN DIB PCX TGA".split()
_BITS_PER_SAMPLE, _SAMPLE_FORMAT = 258, 339
_SYSTEM_FOLDERS = {"__MACOSX", "@eaDir", "$RECYCLE.BIN", "__pycache__"}


class ImageError(InputError):
    """An image cannot be read. `cause` says why, in a few words."""

    def __init__(self, name: object, cause: str, advice: str = ". Replace or remove it") -> None:
        super().__init__(f"cannot read the image {name} ({cause}){advice}")
        self.cause = cause


class UnsuitableImageError(ImageError):
    """A file is sound, but of a kind that is not read. `cause` includes what to do about it."""

    def __init__(self, name: object, cause: str) -> None:
        super().__init__(name, cause, advice="")


def decode_image(
    data: bytes, name: str, at_least: int | None = None, pixel_range: PixelRange | None = None
) -> Image.Image:
    """Return an upright 8-bit RGB image, with any transparency laid over white.

    With `at_least`, a large JPEG may come back smaller, down to that many pixels a side, and several times sooner.
    `pixel_range` scales a deep image, which is otherwise scaled as a set of one.
    """
    with _reading(name):
        storage, image = _open(file := io.BytesIO(data), name)
        if image is None or storage.depth:
            pixels = _own_pixels(file, storage, image)
            image = pixels.eight_bit(pixel_range) if isinstance(pixels, DeepPixels) else pixels
            image.getexif()[ExifTags.Base.Orientation] = storage.orientation
        elif at_least:
            image.draft(None, (at_least, at_least))
        image = ImageOps.exif_transpose(image)
        if image.has_transparency_data:
            image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
        return image.convert("RGB")


def pixel_extent(data: bytes, name: str) -> PixelRange | None:
    """Return the range that the values of a deep image span, or None if it has no values."""
    with _reading(name):
        file = io.BytesIO(data)
        pixels = _own_pixels(file, *_open(file, name))
        return pixels.extent() if isinstance(pixels, DeepPixels) else None


def image_storage(source: Path | bytes, name: str) -> Storage:
    """Read how a file, or its content, stores its image. No pixel is decoded."""
    with _reading(name), io.BytesIO(source) if isinstance(source, bytes) else _open_file(source) as file:
        return _open(file, name)[0]


class Header(NamedTuple):
    """An image file's width and height when it is upright, and the name of its format."""

    size: tuple[int, int]
    format: str


def image_header(data: bytes) -> Header:
    """Read the header of an image that `decode_image` accepts, without decoding its pixels."""
    with warnings.catch_warnings(action="ignore"):
        storage, image = _open(io.BytesIO(data), "")
        # Pillow gives the size of a TIFF file as it is when upright.
        turned_later = image is not None and image.format != "TIFF"
        orientation = _orientation(image) if image and turned_later else storage.orientation
    return Header(storage.size[::-1] if orientation in (5, 6, 7, 8) else storage.size, storage.format)


def read_image_bytes(path: Path) -> bytes:
    """Return the content of an image file, or raise `ImageError`."""
    with _reading(path), _open_file(path) as file:
        return file.read()


def why_not_an_image(path: Path) -> str:
    """Return why `image_files` leaves a file out."""
    is_raw = path.suffix.lower() in _RAW_SUFFIXES
    return "a camera's raw file; export it as JPEG or TIFF" if is_raw else "not an image of a kind that is read"


@contextmanager
def _reading(name: object) -> Iterator[None]:
    try:
        with warnings.catch_warnings(action="ignore"):  # About size, which is checked here, and about odd metadata.
            yield
    except ImageError:
        raise
    except Image.DecompressionBombError as error:
        raise ImageError(name, f"over {MAX_PIXELS // 10**6} megapixels") from error
    except Exception as error:  # Each kind of damage has an error type of its own.
        raise ImageError(name, getattr(error, "strerror", None) or first_line(error)) from error


def _open_file(path: Path) -> BinaryIO:
    if path.suffix.lower() in _RAW_SUFFIXES:
        raise UnsuitableImageError(path, why_not_an_image(path))
    return path.open("rb")


def _open(file: BinaryIO, name: str) -> tuple[Storage, Image.Image | None]:
    """Read a header, and refuse a size that would fill the memory. The image is Pillow's, if Pillow can read it."""
    storage, image = _identify(file, name)
    width, height = storage.size
    if width * height > MAX_PIXELS:
        raise Image.DecompressionBombError
    if max(storage.size) > MAX_ASPECT * min(storage.size):
        raise UnsuitableImageError(name, f"a strip of {width:,} by {height:,} pixels; cut it into squarer pieces")
    return storage, image


def _identify(file: BinaryIO, name: str) -> tuple[Storage, Image.Image | None]:
    start = file.read(_SIGNATURE_BYTES)

    def starts(pattern: bytes) -> bool:
        return bool(re.match(pattern, start, re.DOTALL))

    if starts(_DICOM) or starts(_BARE_DICOM):
        _require_extra(name, "DICOM", "pydicom", 'pydicom "pylibjpeg[all]"')
        if (storage := dicom_storage(file)) is None:
            raise UnsuitableImageError(name, "a DICOM file that holds no image")
        return storage, None
    Image.init()
    try:
        image = Image.open(file, formats=[kind for kind in _FORMATS if kind in Image.OPEN])
    except UnidentifiedImageError:
        if starts(_TIFF):
            return tiff_storage(file), None
        if not starts(_HEIC):
            raise ImageError(name, "not an image" if start else "empty") from None
        _require_extra(name, "HEIC", "pillow_heif", "pillow-heif")
        from pillow_heif import HeifImageFile

        file.seek(0)
        image = HeifImageFile(file)
    tags = getattr(image, "tag_v2", {})
    deep_tiff = max(tags.get(_BITS_PER_SAMPLE, [1])) > 8 or max(tags.get(_SAMPLE_FORMAT, [1])) > 1
    if deep_tiff and image.mode != "CMYK":  # Inks are shares of full cover, which Pillow scales rightly.
        return tiff_storage(file), None
    # Pillow opens a 16-bit PNG in colour as if it had eight bits.
    sixteen = image.mode.startswith("I") or (image.format == "PNG" and start[24] == 16)
    depth = "floating-point" if image.mode == "F" else "16-bit" * sixteen
    orientation = _orientation(image) if depth and "exif" in image.info else 1
    several_frames = image.format in ("TIFF", "GIF", "WEBP", "PNG") and getattr(image, "is_animated", False)
    return Storage(image.size, str(image.format), depth, several_frames, orientation), image


def _require_extra(name: str, kind: str, module: str, packages: str) -> None:
    if find_spec(module) is None:
        raise UnsuitableImageError(name, str(missing_extra(kind, kind.lower(), packages)))


def _orientation(image: Image.Image) -> int:
    return image.getexif().get(ExifTags.Base.Orientation, 1)


def _own_pixels(file: BinaryIO, storage: Storage, image: Image.Image | None) -> DeepPixels | Image.Image:
    """Decode an image that Pillow cannot turn into eight bits by itself."""
    if image is None:
        return dicom_pixels(file) if storage.format == "DICOM" else tiff_pixels(file)
    if len(image.getbands()) == 1:
        return DeepPixels.of_channels(np.asarray(image))
    from imagecodecs import png_decode

    file.seek(0)
    return DeepPixels.of_channels(png_decode(file.read()))


def natural_order(path: Path) -> list[str | int]:
    """Return a sort key under which `Forest_2` comes before `Forest_10`."""
    parts = re.split(r"([0-9]+)", path.as_posix())
    return [int(part) if position % 2 else part for position, part in enumerate(parts)]


class Listing(NamedTuple):
    """What lies in and below a folder: its images in natural order, and everything else with why it is not one."""

    images: list[Path]
    others: dict[Path, str]


def image_files(folder: Path) -> list[Path]:
    """Return the images in and below `folder`, as `list_files` finds them."""
    return list_files(folder).images


def list_files(folder: Path, limit: int | None = None) -> Listing:
    """List a folder, without the files that systems leave in it. Images are known by their extension or content.

    A folder that links also lead to is listed once, under its own name. One with over `limit` images is refused.
    """
    images: list[Path] = []
    others: dict[Path, str] = {}
    visited: dict[Path, Path] = {}
    waiting = [(0, folder)]
    while waiting:
        _, place = heapq.heappop(waiting)
        if (first := visited.setdefault(place.resolve(), place)) != place:
            others[place] = f"the same folder as {first.relative_to(folder).as_posix()}"
            continue
        try:
            entries = sorted(entry for entry in place.iterdir() if entry.name not in _SYSTEM_FOLDERS)
        except OSError as error:
            others[place] = f"a folder that cannot be read ({error.strerror})"
            continue
        for entry in entries:
            if entry.name.startswith("."):
                if not entry.name.startswith("._") and _is_image(entry):
                    others[entry] = "hidden"
            elif os.path.isdir(entry):  # noqa: PTH112 (Path.is_dir raises where there is no permission.)
                # Real folders come first, then links that keep their folder's name, then those that rename it.
                heapq.heappush(waiting, (entry.is_symlink() + (entry.resolve().name != entry.name), entry))
            elif _is_image(entry):
                images.append(entry)
            elif entry.name.lower() not in ("thumbs.db", "desktop.ini"):
                others[entry] = why_not_an_image(entry)
        if limit and len(images) > limit:
            raise InputError(f"{folder} holds over {limit:,} images. Give a sample of them; a few thousand are plenty")
    return Listing(sorted(images, key=natural_order), others)


def _is_image(path: Path) -> bool:
    if path.suffix.lower() in _SUFFIXES:
        return path.is_file() or not path.exists()  # A dead link is reported. A pipe would never finish.
    if path.suffix.lower() in _RAW_SUFFIXES or not path.is_file() or not os.access(path, os.R_OK):
        return False
    with path.open("rb") as file:
        return bool(_SIGNATURE.match(file.read(_SIGNATURE_BYTES)))


def jpeg_bytes(image: Image.Image, longest_side: int) -> bytes:
    """Return the image as a JPEG file, shrunk to at most `longest_side` pixels."""
    small, buffer = image.copy(), io.BytesIO()
    small.thumbnail((longest_side, longest_side))
    small.save(buffer, "JPEG", quality=85)
    return buffer.getvalue()
