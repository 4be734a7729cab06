import inspect
import json
import os
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from hatchling.builders.wheel import WheelBuilder
from samples import leakage_arrays

import visaudit
from visaudit.agents.connection import Connection
from visaudit.cli import pipeline
from visaudit.cli.main import main
from visaudit.models.diffusion import Diffusion


def test_help_loads_no_heavy_library():
    code = "import sys; from visaudit.cli.main import _parser; _parser(); print(*{'torch', 'numpy'} & set(sys.modules))"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout == "\n"


@pytest.mark.parametrize(("given", "expected"), [({}, "18"), ({"OPENBLAS_THREAD_TIMEOUT": "26"}, "26")])
def test_the_wait_of_idle_threads_is_set_before_numpy_reads_it_unless_the_user_has_set_it(given, expected, monkeypatch):
    monkeypatch.delenv("OPENBLAS_THREAD_TIMEOUT", raising=False)
    code = """
import os, sys

def at_import(event, arguments):
    if event == "import" and arguments[0] == "numpy":
        print(os.environ.get("OPENBLAS_THREAD_TIMEOUT"), flush=True)
        os._exit(0)

sys.addaudithook(at_import)
from visaudit.cli.main import main
main(["doctor"])
"""
    process = subprocess.run([sys.executable, "-c", code], env=os.environ | given, capture_output=True, text=True)
    assert process.stdout.split() == [expected]


def test_the_audit_package_does_not_hide_the_audit_function():
    import visaudit.audit.settings

    assert inspect.isfunction(visaudit.audit)


def test_doctor_reports_what_is_there_and_shows_no_key(tmp_path, monkeypatch, capsys):
    for name in ("data/cub/attributes.txt", "hub/models--timm--tiny/snapshots/1/model.safetensors", "bin/podman"):
        (tmp_path / name).parent.mkdir(parents=True)
        (tmp_path / name).touch(0o755)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", tmp_path / "hub")
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    monkeypatch.setenv("OPENAI_API_KEY", "very-secret")
    assert main(["doctor"]) == 0
    text = capsys.readouterr().out
    expected = ("cpu, with", "timm:tiny", "is not cached", "OPENAI_API_KEY: set", "ANTHROPIC_API_KEY: not set")
    assert all(part in text for part in (*expected, "in data: cub\n", "podman: ")) and "very-secret" not in text


def test_a_missing_extra_names_its_install_command(monkeypatch, capsys):
    for module in ("dvc", "diffusers", "anthropic"):
        monkeypatch.setitem(sys.modules, module, None)
    monkeypatch.setenv("ANTHROPIC_API_KEY", "dummy")
    assert pipeline.main(["make", "figures", "demo"]) == 2 and "pip install dvc" in capsys.readouterr().err
    with pytest.raises(visaudit.InputError, match="pip install diffusers"):
        Diffusion("any", 16, 1)
    with pytest.raises(visaudit.InputError, match="pip install anthropic"), Connection().client("anthropic", "any"):
        pass


@pytest.mark.slow
def test_the_leakage_function_takes_tensors_and_frames():
    arrays = leakage_arrays(0, leak=2.0)
    result = visaudit.audit_leakage(
        torch.tensor(arrays["features"], requires_grad=True),
        pd.DataFrame(arrays["concept_scores"]),
        arrays["concept_labels"],
        pd.Series(arrays["labels"]).map("<b>{}".format),
        arrays["train"],
    )
    assert result.findings["effect"].item() > 0.3 and result.figure("4_static_leakage").png.startswith(b"\x89PNG")
    assert result.tables["accuracy"].set_index("of").loc["full", "value"] == result.data["accuracy"]["full"]


def test_the_reliance_function_agrees_with_its_command(photos, tiny_encoder, tmp_path):
    scores = pd.read_csv("scores.csv", index_col="file")["score"]
    result = visaudit.audit_reliance(scores, "photos", "dog", encoder=tiny_encoder)
    assert (
        main(f"reliance scores scores.csv --images photos --concept dog --encoder {tiny_encoder} --out out".split())
        == 0
    )
    assert result.data == {
        k: v for k, v in json.loads((tmp_path / "out/findings.json").read_text()).items() if "format" not in k
    }
    assert np.array_equal(result.findings["effect"], [finding["effect"] for finding in result.data["findings"]])


def test_the_wheel_holds_every_file_of_the_package(tmp_path):
    root = Path(__file__).parents[2]
    (wheel,) = WheelBuilder(str(root)).build(directory=str(tmp_path), versions=["standard"])
    files = [path for path in (root / "src").rglob("*") if path.is_file() and "__pycache__" not in path.parts]
    assert {path.relative_to(root / "src").as_posix() for path in files} <= set(zipfile.ZipFile(wheel).namelist())
