"""Reads deep TIFF files through tifffile. Pillow cuts their colours to eight bits, and misreads some kinds of grey."""

from typing import Any, BinaryIO

import numpy as np

from visaudit.data.depth import DeepPixels, Storage, depth_name

_WHITE_IS_ZERO, _BLACK_IS_ZERO, _RGB = 0, 1, 2
_ORIENTATION, _GDAL_NO_DATA = 274, 42113
_ALPHA = {1, 2}


def tiff_storage(file: BinaryIO) -> Storage:
    """Read the header of the first page."""
    with _open(file) as tiff:
        page = tiff.pages.first
        size, orientation = (page.imagewidth, page.imagelength), int(page.tags.valueof(_ORIENTATION, 1))
        several = page.imagedepth > 1 or (tiff.pages.is_multipage and not tiff.pages[1].is_reduced)
        if page.samplesperpixel - _has_alpha(page) not in (1, 3) and page.photometric != _RGB:
            raise ValueError(f"{page.samplesperpixel} channels; save the one or three that the model takes")
        if page.photometric not in (_WHITE_IS_ZERO, _BLACK_IS_ZERO, _RGB) or page.dtype.kind not in "uif":
            raise ValueError("a kind of TIFF that is neither grey nor RGB")
        return Storage(size, "TIFF", depth_name(page.dtype) or "8-bit", several, orientation)


def tiff_pixels(file: BinaryIO) -> DeepPixels:
    """Decode the first page."""
    with _open(file) as tiff:
        page = tiff.pages.first
        planes = page.asarray(squeeze=False, maxworkers=1)[:, 0]  # Planes × rows × columns × channels in each.
        values = np.moveaxis(planes, 0, 2).reshape(*planes.shape[1:3], -1)
        colours = 3 if values.shape[2] >= 3 else 1
        missing = page.tags.valueof(_GDAL_NO_DATA)
        return DeepPixels.of_channels(values[..., : colours + _has_alpha(page)])._replace(
            missing=None if missing is None else float(missing), inverted=page.photometric == _WHITE_IS_ZERO
        )


def _open(file: BinaryIO) -> Any:
    import tifffile

    file.seek(0)
    return tifffile.TiffFile(file)


def _has_alpha(page: Any) -> bool:
    return bool(page.extrasamples) and page.extrasamples[0] in _ALPHA
