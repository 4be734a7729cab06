"""Deep images, DICOM and HEIC give the picture that they were made from."""

import io
import os
import sys
from pathlib import Path

import imagecodecs
import numpy as np
import pytest
import tifffile
from PIL import Image
from samples import encoded

from visaudit.data.images import decode_image, image_files, image_header
from visaudit.data.imageset import ImageSet, Sample, as_sample
from visaudit.data.photos import list_photos, load_photos
from visaudit.data.prepared import read_image_set, write_image_set
from visaudit.data.settings import PhotoOptions
from visaudit.data.survey import surveyed
from visaudit.errors import InputError
from visaudit.store.cache import content_key

COLOUR = np.random.default_rng(0).integers(0, 256, (40, 56, 3)).astype(float)
COLOUR[:4, :4], COLOUR[-4:, -4:] = 0, 255
GREY = COLOUR[..., 0]


def png(values):
    if values.ndim == 2:
        return encoded(Image.fromarray(values.astype(np.uint16)))
    return bytes(imagecodecs.png_encode(values.astype(np.uint16)))


def tiff(values, kind, **options):
    options = {"photometric": "rgb" if values.ndim == 3 else "minisblack"} | options
    tifffile.imwrite(file := io.BytesIO(), values.astype(kind), **options)
    return file.getvalue()


def dicom(values, kind="u2", shown="MONOCHROME2", bits=None, compression=None, bare=False, **fields):
    pydicom = pytest.importorskip("pydicom")
    dataset = pydicom.Dataset()
    dataset.SOPClassUID = pydicom.uid.SecondaryCaptureImageStorage
    dataset.set_pixel_data(values.astype(kind), shown, bits or 8 * np.dtype(kind).itemsize)
    dataset.update(fields)
    if compression:
        dataset.compress(getattr(pydicom.uid, compression))
    if bare:
        del dataset.file_meta
    dataset.save_as(file := io.BytesIO(), enforce_file_format=not bare, implicit_vr=bare, little_endian=True)
    return file.getvalue()


def as_set(*files, **options):
    return surveyed(ImageSet(tuple(Sample(f"image {row}", data) for row, data in enumerate(files))), **options)


def error(sample, picture):
    return np.abs(np.asarray(sample.open()) - np.atleast_3d(picture)).max()


KINDS = {
    "8 bits in 16": lambda picture: png(picture),
    "10 bits": lambda picture: png(picture * 4),
    "12 bits": lambda picture: png(picture * 16),
    "16 bits": lambda picture: png(picture * 257),
    "narrow band": lambda picture: png(29_000 + picture * 2),
    "12-bit TIFF": lambda picture: tiff(picture * 16, ">u2", compression="lzw"),
    "signed": lambda picture: tiff(picture * 8 - 1024, "i2"),
    "signed bytes": lambda picture: tiff(picture - 128, "i1"),
    "32 bits": lambda picture: tiff(picture * 2**24, "u4"),
    "just over one": lambda picture: tiff(picture / 254.9, "f4"),
    "half floats": lambda picture: tiff(picture / 255, "f2"),
    "tiny doubles": lambda picture: tiff(picture * 1e-9, "f8", bigtiff=True),
    "big-endian floats": lambda picture: tiff(picture / 128 - 1, "f4", byteorder=">", compression="zlib"),
}


@pytest.mark.parametrize("picture", [GREY, COLOUR], ids=["grey", "colour"])
@pytest.mark.parametrize("kind", KINDS)
def test_a_deep_image_gives_its_picture(kind, picture):
    images = as_set(data := KINDS[kind](picture))
    assert error(images.samples[0], picture) <= 1 and "scaled to eight bits" in images.pixel_scaling
    assert error(Sample("in no set", data), picture) <= 1 and image_header(data).size == (56, 40)


OTHER_LAYOUTS = {
    "planes": (lambda: tiff(np.moveaxis(COLOUR, 2, 0) * 16, "u2", planarconfig="separate"), COLOUR),
    "white is zero": (lambda: tiff((255 - GREY) * 16, "u2", photometric="miniswhite"), GREY),
    "turned TIFF": (lambda: tiff(np.rot90(GREY) * 16, "u2", extratags=[(274, "H", 1, 6)]), GREY),
    "stack": (lambda: tiff(np.stack([GREY, 0 * GREY]) * 16, "u2", photometric="minisblack"), GREY),
    "opaque": (lambda: png(np.dstack([COLOUR * 16, np.full_like(GREY, 65535)])), COLOUR),
    "grey and opaque": (lambda: png(np.dstack([GREY * 16, np.full_like(GREY, 65535)])), GREY),
    "JPEG 2000": (lambda: encoded(Image.fromarray((GREY * 16).astype("u2")), "JPEG2000"), GREY),
    "PGM": (lambda: encoded(Image.fromarray((GREY * 16).astype("u2")), "PPM"), GREY),
    "from Pillow": (lambda: as_sample(Image.fromarray((GREY / 255).astype("f4"))).content(), GREY),
    "DICOM": (lambda: dicom(GREY * 16, bits=12), GREY),
    "MONOCHROME1": (lambda: dicom((255 - GREY) * 16, shown="MONOCHROME1"), GREY),
    "8-bit MONOCHROME1": (lambda: dicom(255 - GREY, "u1", "MONOCHROME1"), GREY),
    "colour DICOM": (lambda: dicom(COLOUR, "u1", "RGB"), COLOUR),
    "frames": (lambda: dicom(np.stack([0 * GREY, GREY, 0 * GREY]) * 16), GREY),
    "compressed DICOM": (lambda: dicom(GREY * 16, compression="JPEG2000Lossless"), GREY),
    "no preamble": (lambda: dicom(GREY * 16, bare=True), GREY),
}


@pytest.mark.parametrize("layout", OTHER_LAYOUTS)
def test_other_layouts_give_the_same_picture(layout):
    make, picture = OTHER_LAYOUTS[layout]
    (sample,) = as_set(make()).samples
    assert error(sample, picture) <= 1 and image_header(sample.content()).size == (56, 40)


@pytest.mark.parametrize("kind", ["PNG", "TIFF", "JPEG"])
@pytest.mark.parametrize("mode", ["L", "I;16"])
def test_the_header_and_the_picture_are_both_upright(mode, kind):
    (exif := Image.Exif())[274] = 6
    data = encoded(Image.new("L" if kind == "JPEG" else mode, (40, 30)), kind, exif=exif)
    assert decode_image(data, "photo").size == image_header(data).size == (30, 40)


def test_a_darker_image_stays_darker_and_is_named_if_nearly_black():
    images = as_set(png(GREY * 16), png(GREY * 8), png(GREY))
    assert max(error(sample, GREY / times) for sample, times in zip(images.samples, (1, 2, 16), strict=True)) <= 1
    assert "with 0 as black and 4095 as white" in images.pixel_scaling
    assert "1 came out nearly all black or white, such as image 2" in images.pixel_scaling


def test_each_type_of_number_has_its_own_range_and_ordinary_images_keep_their_keys():
    plain = encoded(Image.fromarray(GREY.astype(np.uint8)))
    images = as_set(plain, png(GREY * 16), tiff(GREY / 255, "f4"), tiff(GREY * 8 - 1000, "i4"))
    assert max(error(sample, GREY) for sample in images.samples) <= 1
    assert images.samples[0].key() == content_key(plain, "")


def test_hot_pixels_missing_values_and_a_stray_image_do_not_set_the_range():
    hot, gaps, marked = GREY * 16, GREY / 255, GREY * 8 - 1000
    hot[10, 10], gaps[10, 10], gaps[20:25], gaps[25:30], marked[20:30] = 65535, np.inf, np.nan, -3.4e38, -9999
    files = png(hot), tiff(gaps, "f4"), tiff(marked, "i2", extratags=[(42113, "s", 0, "-9999")])
    images = as_set(*files, tiff(gaps * np.nan, "f4"))
    for sample in images.samples[:3]:
        assert np.abs(np.asarray(sample.open())[30:, :, 0] - GREY[30:]).max() <= 1
    assert not np.asarray(images.samples[1].open())[20:30].any() and not np.asarray(images.samples[3].open()).any()
    assert error(as_set(*[png(GREY * 16)] * 100, png(GREY * 257)).samples[0], GREY) <= 1


def test_scans_are_compared_in_their_rescaled_units():
    units = GREY * 8 - 1000
    padded = np.where(np.arange(56) < 50, units, -3000)
    images = as_set(
        dicom(units, "i2", Modality="CT"),
        dicom((units + 1024) / 2, Modality="CT", RescaleSlope=2, RescaleIntercept=-1024),
        dicom(padded, "i2", Modality="CT", PixelPaddingValue=-3000),
    )
    assert max(error(sample, GREY) for sample in images.samples[:2]) <= 1
    assert "with -1000 as black and 1040 as white" in images.pixel_scaling


def test_a_given_range_is_used_keyed_and_stored(tmp_path):
    (tmp_path / "scan.png").write_bytes(data := png(GREY * 16))
    usual, given = (load_photos(tmp_path, options=PhotoOptions(pixel_range=ends))[0] for ends in (None, (1600, 3200)))
    assert error(given.samples[0], ((GREY - 100) * 2.55).clip(0, 255)) <= 1 and "1600 as black" in given.pixel_scaling
    keys = {usual.samples[0].key(), given.samples[0].key(), Sample("alone", data).key(), content_key(data, "")}
    assert len(keys) == 4
    write_image_set(tmp_path / "set.parquet", given)
    stored = read_image_set(tmp_path / "set.parquet")
    assert stored.samples[0].key() == given.samples[0].key() and stored.pixel_scaling == given.pixel_scaling


def heic():
    smooth = Image.linear_gradient("L").resize((56, 40)).convert("RGB")
    pytest.importorskip("pillow_heif").from_pillow(smooth).save(file := io.BytesIO(), quality=95)
    return file.getvalue(), np.asarray(smooth, dtype=float)


def test_files_are_found_by_their_content(tmp_path):
    photo, picture = heic()
    for name, data in {"IM0001": dicom(GREY), "photo": photo, "notes": b"text", "raw.NEF": b"II*\0" * 9}.items():
        (tmp_path / name).write_bytes(data)
    scan, phone = list_photos(tmp_path)
    assert error(scan, GREY) <= 1 and error(phone, picture) <= 4


@pytest.mark.parametrize("suffix", ["jp2", "j2k", "tga", "pcx", "qoi", "sgi", "dds", "dib", "pnm"])
def test_pillows_other_formats_are_read(tmp_path, suffix):
    Image.fromarray(COLOUR.astype(np.uint8)).save(tmp_path / f"photo.{suffix}")
    assert error(Sample("photo", *image_files(tmp_path)), COLOUR) == 0


@pytest.mark.parametrize(("module", "package"), [("pydicom", "pydicom"), ("pillow_heif", "pillow-heif")])
def test_without_its_extra_a_file_is_passed_over_with_the_command(tmp_path, monkeypatch, capsys, module, package):
    (tmp_path / "file").write_bytes(dicom(GREY) if module == "pydicom" else heic()[0])
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(InputError, match=f"pip install {package}"):
        load_photos(tmp_path)
    (tmp_path / "photo.png").write_bytes(png(GREY))
    assert f"pip install {package}" in load_photos(tmp_path)[0].passed_over["file"]
    assert [photo.name for photo in list_photos(tmp_path)] == ["photo.png"]
    told = capsys.readouterr().err
    assert "Files passed over: 1" in told and "255 as white" in told


@pytest.mark.parametrize("size", [(20_000, 2), (1, 5000)])
def test_a_thin_strip_is_passed_over_by_name(size):
    strip = encoded(Image.new("RGB", size))
    images = as_set(strip, encoded(Image.new("RGB", (3000, 100))))
    assert len(images) == 1 and "a strip of" in images.passed_over["image 0"]
    with pytest.raises(InputError, match=r"image 0 \(a strip of"):
        as_set(strip, png(GREY), pass_over=False)


def test_more_channels_than_a_model_takes_are_refused():
    data = tiff(np.dstack([GREY] * 13), "u2", photometric="minisblack", planarconfig="contig")
    with pytest.raises(InputError, match="13 channels"):
        decode_image(data, "bands.tif")


@pytest.mark.parametrize("name", ["12_bit.png", "8_in_16_bit.png", "just_over_one.tif", "signed.tif"])
def test_the_reported_files_give_their_picture(name):
    folder = Path(os.environ.get("VISAUDIT_TEST_DATA", ""), "cases", "files")
    if not folder.is_dir():
        pytest.skip("VISAUDIT_TEST_DATA has no cases/files")
    shown = np.asarray(as_set((folder / f"grey_{name}").read_bytes()).samples[0].open())[..., 0]
    rows = slice(1, None)  # One file has a hot pixel in its first row.
    expected = np.asarray(Image.open(folder / "grey.png"))[rows]
    assert np.corrcoef(shown[rows].ravel(), expected.ravel())[0, 1] > 0.999 and np.ptp(shown[rows]) > 127
