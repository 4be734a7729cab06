"""Reads DICOM files through pydicom, which is the extra `dicom`."""

from typing import TYPE_CHECKING, BinaryIO

import numpy as np
from PIL import Image

from visaudit.data.depth import DeepPixels, Storage

if TYPE_CHECKING:
    from pydicom import Dataset

# These record a detector's counts, whose scale depends on its number of bits.
_X_RAYS = {"CR", "DX", "IO", "MG", "PX", "RF", "XA"}


def dicom_storage(file: BinaryIO) -> Storage | None:
    """Read the header, or return None for a file that holds no image, such as a report or a DICOMDIR."""
    dataset = _read(file, header_only=True)
    if "Rows" not in dataset:
        return None
    return Storage((dataset.Columns, dataset.Rows), "DICOM", _depth(dataset), _frames(dataset) > 1)


def dicom_pixels(file: BinaryIO) -> DeepPixels | Image.Image:
    """Decode the middle frame, in the units of its modality. A file's own window is not applied."""
    from pydicom.pixels import apply_color_lut, apply_modality_lut, pixel_array

    dataset = _read(file, header_only=False)
    frame = _frames(dataset) // 2
    stored, inverted = pixel_array(dataset, index=frame), dataset.PhotometricInterpretation == "MONOCHROME1"
    if dataset.PhotometricInterpretation == "PALETTE COLOR":
        colours = apply_color_lut(stored, dataset)
        return Image.fromarray((colours >> 8 if colours.max() > 255 else colours).astype(np.uint8))
    if not _depth(dataset):
        return Image.fromarray((255 - stored if inverted else stored).astype(np.uint8))
    values = apply_modality_lut(stored, _rescaling(dataset, frame))
    if (padding := dataset.get("PixelPaddingValue")) is not None:  # It fills the corners outside a scanner's view.
        first, last = sorted((padding, dataset.get("PixelPaddingRangeLimit", padding)))
        values = np.where((first <= stored) & (stored <= last), np.nan, values)
    return DeepPixels(np.atleast_3d(values), inverted=inverted)


def _read(file: BinaryIO, header_only: bool) -> "Dataset":
    from pydicom import dcmread, uid

    file.seek(0)
    dataset = dcmread(file, force=True, stop_before_pixels=header_only)
    if "TransferSyntaxUID" not in dataset.file_meta:  # Old scanners write the data set alone.
        implicit, _ = dataset.original_encoding
        dataset.file_meta.TransferSyntaxUID = uid.ImplicitVRLittleEndian if implicit else uid.ExplicitVRLittleEndian
    return dataset


def _frames(dataset: "Dataset") -> int:
    return int(dataset.get("NumberOfFrames") or 1)


def _rescaling(dataset: "Dataset", frame: int) -> "Dataset":
    """Return the part of a file that gives a frame's slope and intercept. An enhanced file keeps them in groups."""
    frame_groups = dataset.get("PerFrameFunctionalGroupsSequence", [])[frame : frame + 1]
    for group in (*frame_groups, *dataset.get("SharedFunctionalGroupsSequence", [])):
        if group.get("PixelValueTransformationSequence"):
            return group.PixelValueTransformationSequence[0]
    return dataset


def _depth(dataset: "Dataset") -> str:
    rescaling, bits = _rescaling(dataset, 0), dataset.get("BitsStored") or dataset.BitsAllocated
    rescaled = (rescaling.get("RescaleSlope") or 1, rescaling.get("RescaleIntercept") or 0) != (1, 0)
    plain = bits == 8 and not (rescaled or dataset.get("PixelRepresentation") or "ModalityLUTSequence" in dataset)
    if plain or dataset.PhotometricInterpretation == "PALETTE COLOR":
        return ""
    modality = dataset.get("Modality")
    kind = f"{bits}-bit X-ray " if modality in _X_RAYS else f"{modality} " if modality and modality != "OT" else ""
    return f"{'inverted ' * (dataset.PhotometricInterpretation == 'MONOCHROME1')}{kind}DICOM"
