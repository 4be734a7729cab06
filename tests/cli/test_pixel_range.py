"""Every command that reads photos scales deep ones alike, says how, and takes another range."""

import numpy as np
import pytest
from PIL import Image

from visaudit.cli.main import main
from visaudit.errors import InputError

# Each command, and the first step after its photos are read.
COMMANDS = {
    "explain run --images photos --setup zero-shot --class a": "explain.folder.choose_subset",
    "reliance scores scores.csv --images photos --concept dog": "reliance.inputs.RunSetup.inputs",
    "reliance run --scorer absent.py:f --images photos --concept dog": "reliance.run.require_enough_photos",
    "reliance bench --images photos --labels bus": "reliance.benchmark_selection.Benchmark",
    "concepts run --probes photos --model timm:none": "concepts.run.read_labels",
    "leakage train --data photos": "leakage.inputs.choose_subset",
}


@pytest.mark.parametrize("command", COMMANDS)
def test_the_scaling_is_stated_and_can_be_set(command, tmp_path, monkeypatch, capsys):
    def stop(*_, **__):
        raise InputError("the photos have been read")

    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(f"visaudit.studies.{COMMANDS[command]}", stop)
    names, rng = [f"{'ab'[row % 2]}/{row}.png" for row in range(30)], np.random.default_rng(0)
    for path in (tmp_path / "photos" / name for name in names):
        path.parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(rng.integers(0, 4000, (16, 16), dtype=np.uint16)).save(path)
    (tmp_path / "scores.csv").write_text("file,score\n" + "".join(f"{name},1\n" for name in names))
    (tmp_path / "photos/labels.csv").write_text("file,class,red\n" + "".join(f"{name},{name[0]},1\n" for name in names))
    for flags, told in {
        "": "(30) were scaled alike to eight bits, with 0 as black and 4095 as white",
        "--pixel-range -160 240": "with -160 as black and 240 as white",
        "--pixel-range 9 1": "the value for black first",
    }.items():
        assert main([*command.split(), *flags.split(), "--out", "out"]) == 2
        assert told in capsys.readouterr().err
