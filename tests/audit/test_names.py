"""What an audit calls its findings within a class."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image

from visaudit.cli.main import main

DIM_SIGHTED = """
import numpy as np, torch
def prepare(image):
    grey = np.array(image.convert("L")) / 255.0
    return torch.tensor([*grey[:8:4, 0], 1.0]).float()[None, None] * min(1.0, 5 * grey[:, 1:].std()) ** 2
def model():
    layer = torch.nn.Linear(3, 2, bias=False)
    layer.weight.data = torch.tensor([[5.0, 0, 0], [0, 5, 0]])
    return torch.nn.Sequential(torch.nn.Flatten(), layer), prepare
"""


def audit(flags):
    assert main(f"audit --images photos --out out --classes classes.txt --no-swaps {flags}".split()) == 0
    return json.loads(Path("out/report.json").read_text())


def test_low_contrast_is_named_as_a_measurement(draw_photos):
    def save(image, path):
        pixels = np.array(image)
        if int(path.stem) % 8 < 2:
            pixels[:, 1:] = 112 + pixels[:, 1:] // 8
        Image.fromarray(pixels).save(path)

    draw_photos(count=48, save=save)
    Path("dim.py").write_text(DIM_SIGHTED)
    report = audit("--model dim.py:model --class apple")
    first, photos = report["findings"][0], pd.read_csv("out/photos.csv").query("label == 'apple'")
    assert first["kind"] == "measurement" and first["effect"] < -0.3
    assert any(text.startswith("contrast") for text in first["measured"])
    assert photos[first["id"]].tolist() == [int(Path(file).stem) % 8 < 2 for file in photos["file"]]


def test_a_column_wins_over_a_word_that_explains_no_more_and_each_phrase_gets_a_result(draw_photos, capsys):
    draw_photos(count=60)
    files = sorted(path.relative_to("photos").as_posix() for path in Path("photos").glob("*/*"))
    snowy = [Image.open(f"photos/{file}").getpixel((0, 8))[0] > 128 for file in files]
    columns = {"file": files, "class": [file.split("/")[0] for file in files], "Site": np.where(snowy, "Alps", "Lab")}
    pd.DataFrame(columns).to_csv("photos/labels.csv", index=False)
    Path("words.txt").write_text("hat\nsnow\n")
    report = audit("--model mine.py:shortcut --class apple --words words.txt")
    first, test = report["findings"][0], report["subjects"][0]["reliance"]
    assert (first["kind"], first["condition"], first["inseparable"]) == ("column", "whose site is 'Alps'", ["snow"])
    outcomes = {phrase["phrase"]: phrase["outcome"] for phrase in test["phrases"]}
    assert outcomes == {"hat": "not found", "snow": "explained otherwise"} and test["columns"] == ["site"]
    assert "'hat'" in capsys.readouterr().out
