import numpy as np
import pytest
from PIL import Image

from visaudit.cli.main import main


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def refused(capsys, tmp_path):
    def check(command, message):
        capsys.readouterr()
        assert main([*command.split(), "--out", "out"]) == 2
        (line,) = capsys.readouterr().err.splitlines()
        assert message in line
        assert not (tmp_path / "out").exists()

    return check


@pytest.fixture
def photos(tmp_path):
    """Sixty plain photos, a table in which the red ones score high, and a function that scores them so."""
    rng = np.random.default_rng(0)
    (tmp_path / "photos").mkdir()
    rows = ["file,score"]
    for number in range(60):
        colour = np.array([200, 30, 30] if number % 2 else [30, 30, 200]) + rng.integers(40, size=3)
        Image.new("RGB", (32, 32), tuple(colour)).save(f"photos/secret{number}.png")
        rows.append(f"secret{number}.png,{0.9 if number % 2 else 0.1}")
    (tmp_path / "scores.csv").write_text("\n".join(rows))
    (tmp_path / "mine.py").write_text(
        "def red(images):\n    return [0.9 if image.getpixel((9, 9))[0] > 128 else 0.1 for image in images]\n"
        "def short(images):\n    return [1.0]\n"
    )
