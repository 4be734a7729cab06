import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from samples import leakage_arrays

from visaudit.cli.main import main


def test_leakage_arrays_writes_the_documented_fields(tmp_path):
    np.savez("features.npz", **leakage_arrays(0, leak=2.0))
    assert main(["leakage", "arrays", "features.npz", "--out", "out", "--seed", "1"]) == 0
    result = json.loads((tmp_path / "out/leakage.json").read_text())
    accuracy = result["accuracy"]
    assert result["soft_scores_leak"] is True
    assert accuracy["full"] > accuracy["soft"] > accuracy["hard"] > accuracy["residual"]
    assert result["score"] < min(result["controls"]["shuffled"], result["controls"]["random_subspace"])


@pytest.fixture
def reliance(tmp_path, tiny_encoder):
    """Sixty plain photos, of which the red ones score high."""
    rng = np.random.default_rng(0)
    rows = ["file,score"]
    for number in range(60):
        colour = np.array([200, 30, 30] if number % 2 else [30, 30, 200]) + rng.integers(30, size=3)
        Image.new("RGB", (32, 32), tuple(colour)).save(f"{number}.png")
        rows.append(f"{number}.png,{0.9 if number % 2 else 0.1}")
    (tmp_path / "scores.csv").write_text("\n".join(rows))
    return f"reliance scores scores.csv --images . --concept dog --encoder {tiny_encoder}"


def test_reliance_scores_finds_an_effect_or_says_that_there_is_none(reliance, tmp_path, capsys):
    assert main([*reliance.split(), "--out", "out"]) == 0
    (finding,) = json.loads((tmp_path / "out/findings.json").read_text())["findings"]
    assert abs(finding["effect"]) == pytest.approx(0.8)
    assert finding["interval"] == pytest.approx([finding["effect"]] * 2)
    assert finding["p_value"] < 0.01
    assert finding["attribute"] in capsys.readouterr().out

    scores = pd.read_csv("scores.csv")
    scores.assign(score=np.random.default_rng(0).permutation(scores["score"])).to_csv("scores.csv")
    assert main([*reliance.split(), "--out", "out"]) == 0
    assert json.loads((tmp_path / "out/findings.json").read_text())["findings"] == []
    assert "Nothing found" in capsys.readouterr().out


def test_reliance_scores_refuses_bad_input(reliance, refused, tmp_path):
    refused(f"{reliance} --images absent", "there is no folder absent")
    refused(f"{reliance} --level 5", "--level")
    refused(f"{reliance} --encoder hf:nobody/nothing", "cannot load the model hf:nobody/nothing")
    (tmp_path / "7.png").write_text("broken")
    refused(reliance, "cannot read the image 7.png")


def test_help_loads_no_heavy_library():
    code = "import sys, visaudit.cli.main; print(*{'torch', 'numpy', 'pydantic'} & set(sys.modules))"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout == "\n"
