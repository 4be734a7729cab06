import numpy as np
import pytest
from PIL import Image
from samples import encoded, noise_image, write_images

from visaudit.data.images import decode_image
from visaudit.data.labelled import load_scored_images
from visaudit.data.npz import read_npz
from visaudit.errors import InputError


@pytest.mark.parametrize(
    ("data", "colour"),
    [
        (encoded(Image.new("L", (4, 4), 90)), (90, 90, 90)),
        (encoded(Image.new("I;16", (4, 4), 90 * 257)), (90, 90, 90)),
        (encoded(Image.new("RGBA", (4, 4), (0, 0, 0, 0))), (255, 255, 255)),
        (encoded(Image.new("RGB", (4, 4), "red").quantize(), "GIF"), (255, 0, 0)),
        (encoded(Image.new("CMYK", (4, 4), (0, 255, 255, 0)), "TIFF"), (255, 0, 0)),
    ],
    ids=["grey", "16-bit", "transparent", "palette", "cmyk"],
)
def test_every_mode_decodes_to_the_colour_that_people_see(data, colour):
    assert decode_image(data, "image").getpixel((0, 0)) == colour


def test_a_rotated_photo_comes_out_upright():
    exif = Image.Exif()
    exif[0x0112] = 6
    assert decode_image(encoded(noise_image(0, (40, 30)), "JPEG", exif=exif), "image").size == (30, 40)


@pytest.mark.parametrize(
    "data", [b"", b"text", encoded(noise_image(0))[:200], encoded(noise_image(0), "JPEG")[:900]], ids=range(4)
)
def test_a_broken_image_is_named(data):
    with pytest.raises(InputError, match=r"cannot read the image cat\.png .* Replace or remove it"):
        decode_image(data, "cat.png")


@pytest.fixture
def scores_of(tmp_path):
    write_images(tmp_path, ["a.png", "sub/é b.png"])

    def read(text, encoding="utf-8"):
        (tmp_path / "scores.csv").write_bytes(text.encode(encoding))
        return load_scored_images(tmp_path / "scores.csv", tmp_path)[1].tolist()

    return read


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize(
    "text",
    [
        "file,score\na.png,0.5\nsub/é b.png,-1e-2\n",
        " Score ;FILE\r\n-0,01;sub\\é b.png\r\n;\r\n0,5;a.png\r\n",
        "My scores\n\n\tfile\tscore\n0\ta.png\t.5\n1\tsub/é b.png\t-0.01",
        'sep=,\r"file", "score",\r"./a.png", "0,5",\r"sub/é b.png", "-0,01",\r',
    ],
)
def test_score_files_as_people_save_them(scores_of, text, encoding):
    assert scores_of(text, encoding) == [0.5, -0.01]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no header row"),
        ("name,score\na.png,1", "no header row"),
        ("file,score\n", "no rows"),
        ("file,score,score\na.png,1,2", "two columns called 'score'"),
        ("file,score\na.png,nan", "line 2: the score 'nan'"),
        ("file,score\na.png", "line 2: the score ''"),
        ("file,score\na.png,0,5", "line 2: more cells"),
        ("file;score\na.png;1,250", "decimals or thousands"),
        ("file,score\na.png,1\n\n./a.png,2", "line 4: .* also on line 2"),
        ("file,score\nb.png,1", "line 2: there is no file 'b.png'"),
    ],
)
def test_doubtful_score_files_are_refused_with_the_line(scores_of, text, message):
    with pytest.raises(InputError, match=message):
        scores_of(text)


def test_an_archive_is_never_unpickled(tmp_path):
    class Trap:
        def __reduce__(self):
            return (tmp_path / "sprung").touch, ()

    np.savez(tmp_path / "arrays.npz", names=np.array([Trap()]))
    with pytest.raises(InputError, match="dtype=str"):
        read_npz(tmp_path / "arrays.npz", ["names"])
    assert not (tmp_path / "sprung").exists()


def test_a_float_image_and_a_photo_with_too_many_pixels(monkeypatch):
    assert decode_image(encoded(Image.new("F", (4, 4), 0.2), "PPM"), "image").getpixel((0, 0)) == (51, 51, 51)
    header = bytearray(encoded(Image.new("L", (4, 4)), "BMP"))
    header[18:26] = (13_000).to_bytes(4, "little") * 2
    with pytest.raises(InputError, match="over 150 megapixels"):
        decode_image(bytes(header), "huge.bmp")


def test_a_table_with_too_many_rows_is_refused(scores_of):
    with pytest.raises(InputError, match="over 1,000,000 rows"):
        scores_of("file,score\n" + "a.png,1\n" * 1_000_100)


def test_a_misspelt_optional_array_is_not_passed_over(tmp_path):
    np.savez(tmp_path / "arrays.npz", head_weights=[1], notes=[2])
    with pytest.raises(InputError, match="Did you mean 'head_weight'"):
        read_npz(tmp_path / "arrays.npz", [], ["head_weight"])
