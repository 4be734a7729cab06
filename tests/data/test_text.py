import gzip
import random

import pytest
from samples import encoded, noise_image

from visaudit.data.text import read_text
from visaudit.errors import InputError

WINDOWS = bytes(range(128, 256)).decode("cp1252", errors="ignore")


@pytest.fixture
def read(tmp_path):
    def read_bytes(data):
        (tmp_path / "file").write_bytes(data)
        return read_text(tmp_path / "file")

    return read_bytes


@pytest.mark.parametrize(
    ("mark", "encoding"),
    [("", "cp1252"), ("", "utf-8"), ("\ufeff", "utf-8"), ("\ufeff", "utf-16-le"), ("\ufeff", "utf-16-be")],
)
def test_short_texts_come_back_as_they_were_written(read, mark, encoding):
    rng, unusual = random.Random(0), WINDOWS if encoding == "cp1252" else WINDOWS + "犬猫собакаłő🙂"
    texts = ["é", "José", "“dog”", "5 €", "l\u2019été", '<?xml version="1.0" encoding="koi8-r"?>café']
    for _ in range(300):
        # Some pairs of Windows-1252 characters are also one UTF-8 character, which no reader can tell apart.
        words = (rng.choice(unusual) + "".join(rng.choices("abcde ,\r\n1", k=rng.randint(1, 6))) for _ in range(3))
        texts.append("".join(words)[: rng.randint(1, 20)])
    assert [read((mark + text).encode(encoding)) for text in texts] == texts


@pytest.mark.parametrize("data", [b"", b"\xef\xbb\xbf"])
def test_an_empty_file_is_empty_text(read, caplog, data):
    assert read(data) == "" and not caplog.records


@pytest.mark.parametrize(
    "data",
    [
        encoded(noise_image(0)),
        gzip.compress(b"file,score", mtime=0),
        random.Random(0).randbytes(500).replace(b"\0", b""),
        "file,score".encode("utf-16-le"),
        "file,score".encode("utf-16")[:-1],
        "犬、猫、鳥の写真です。".encode("shift-jis"),
    ],
    ids=["png", "gzip", "random", "unmarked utf-16", "cut utf-16", "shift-jis"],
)
def test_other_bytes_are_refused_and_never_guessed_at(read, caplog, data):
    with pytest.raises(InputError, match="is not a text file"):
        read(data)
    assert not caplog.records
