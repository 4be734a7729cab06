import json
import shutil
from unittest.mock import Mock

import numpy as np
import pandas as pd
import pytest
import timm
import torch
from samples import explain_arrays

import visaudit
from visaudit.cli.main import main
from visaudit.errors import InputError


def test_explain_arrays_writes_the_documented_files(tmp_path):
    problem = {"concepts": np.eye(2), "concept_names": ["snow", "red"], "weight": [[0, 0], [1, -1]], "bias": [1, 0]}
    np.savez("problem.npz", embeddings=[[0, 0], [0.75, -0.75]], **problem)
    assert main(["explain", "arrays", "problem.npz", "--eraser", "ortho", "--algorithm", "naive", "--out", "out"]) == 0
    table = pd.read_parquet("out/explanations.parquet")
    assert list(table) == ["image", "kind", "concepts", "signs", "minimal"]
    assert [(i, k, c.tolist(), s.tolist(), m) for i, k, c, s, m in table.itertuples(index=False)] == [
        (1, "axp", [0, 1], [1, -1], True),
        (1, "cxp", [0], [1], True),
        (1, "cxp", [1], [-1], True),
    ]
    summary = json.loads((tmp_path / "out/summary.json").read_text())
    assert (summary["skipped"], summary["format_version"]) == ([0], 1)

    np.savez("problem.npz", embeddings=[[0, 0]], **problem)
    assert main(["explain", "arrays", "problem.npz", "--out", "out"]) == 0
    assert pd.read_parquet("out/explanations.parquet").shape == (0, 5)


def test_explain_arrays_refuses_bad_input(refused, tmp_path):
    refused("explain arrays absent.npz", "there is no file absent.npz")
    (tmp_path / "text.npz").write_text("text")
    refused("explain arrays text.npz", "not a whole .npz archive")
    np.savez("problem.npz", embeddings=np.ones((2, 2)))
    refused("explain arrays problem.npz", "lacks 'concepts'")
    np.savez("problem.npz", **explain_arrays(0) | {"weight": np.ones((3, 4))})
    refused("explain arrays problem.npz", "'weight' has shape (3, 4), but should have shape (any, 9)")
    refused("explain arrays problem.npz --depth 0", "'0' is not a whole number of 1 or more")


def test_export_writes_the_papers_files_and_import_reads_them_back(tmp_path, refused):
    problem = {"concepts": np.eye(2), "concept_names": ["snow", "red"], "weight": [[0, 0], [1, -1]], "bias": [1, 0]}
    np.savez("problem.npz", embeddings=[[0, 0], [0.75, -0.75]], **problem)
    for command in (
        "arrays problem.npz --algorithm naive --out ours",
        "export ours --out theirs",
        "import theirs --out back",
    ):
        assert main(["explain", *command.split()]) == 0
    assert (tmp_path / "theirs/binary_CONB0-N2_arrays_A.csv").read_text() == "\n2,10,01\n\n"
    assert (tmp_path / "theirs/binary_CONB0-N2_arrays_C.csv").read_text() == "\n1,10,00\n1,00,01\n\n"
    ours, back = pd.read_parquet("ours/explanations.parquet"), pd.read_parquet("back/CONB0-N2_arrays.parquet")
    pd.testing.assert_frame_equal(back, ours.assign(minimal=False))

    (tmp_path / "theirs/time_CONB0-N2_arrays.csv").write_text("NaiveEnum (partial),3600.0\r\n")
    assert main("explain import theirs --out back".split()) == main("explain export back --out again".split()) == 0
    assert (tmp_path / "again/time_CONB0-N2_arrays.csv").read_text() == "NaiveEnum (partial),3600.0\n"
    for line, message in (("2,10,1", "line 1: expected a size and two runs of 2 bits"), ("2,10,10", "does not agree")):
        (tmp_path / "theirs/binary_CONB0-N2_arrays_A.csv").write_text(line)
        refused("explain import theirs", message)
    (tmp_path / "theirs/time_CONB0-N2_arrays.csv").write_text("NaiveEnum,1")
    (tmp_path / "theirs/binary_CONB0-N2_arrays_A.csv").write_text("2,10,01")
    refused("explain import theirs", "has 1 images and its _C.csv 2")
    refused("explain export theirs", "holds no XpEnum")


@pytest.fixture
def run(tmp_path, scenes, tiny_encoder):
    labels = pd.read_csv(scenes / "clean/labels.csv").query("`class` in ['car', 'house']")
    for file, label in zip(labels["file"], labels["class"], strict=True):
        (tmp_path / "images" / label).mkdir(parents=True, exist_ok=True)
        shutil.copy(scenes / "clean" / file, tmp_path / "images" / label)
    (tmp_path / "words.txt").write_text("\n".join(f"{letter * 2} $_$" for letter in "abcdefghijklmnopqrstuvwxyz"))
    torch.manual_seed(0)
    torch.save(timm.create_model("test_resnet", num_classes=2).state_dict(), "weights.pt")
    vocabulary = "--words words.txt --max-word-cosine 1 --n-concepts 10 --dimensions 12"
    return f"explain run --images images --encoder {tiny_encoder} {vocabulary}"


MODEL = "--model timm:test_resnet --weights weights.pt --image-size 32"


@pytest.mark.slow
def test_explain_run_takes_the_papers_flags_and_its_figures_redraw_from_saved_results(run, tmp_path, capsys):
    flags = "--behavior B1 --class-idx 0 --other-class-idx 1 --experiments-per-behavior 9 --xpenum-iters 20"
    flags += " --search-depth 3 --norm-flag --timeout 600 --device cpu --setup vision_model --results-dir out"
    flags += " --vocabulary paper"
    assert main(f"{run} {MODEL} --fine-tune 30 {flags}".split()) == 0
    assert "predicted as car" in capsys.readouterr().out
    figures = tmp_path / "out/figures"
    assert len(pd.read_csv(figures / "searches.csv").query("directions == 'words' and images <= 9")) == 9 + 4
    for suffix in ("png", "pdf", "csv", "md", "tex"):
        assert [path.name[0] for path in sorted(figures.glob(f"?_*.{suffix}"))] == list("12345678")
    assert main("explain report out --out again".split()) == 0
    assert all(path.read_bytes() == (tmp_path / "again" / path.name).read_bytes() for path in figures.iterdir())


def test_explain_run_in_the_zero_shot_setup(run):
    assert (
        main(f"{run} --setup zero-shot --behaviour wrong --erasers ortho --algorithms smallest --out out".split()) == 0
    )
    assert pd.read_csv("out/figures/behaviours.csv")[["classifier", "behaviour"]].values.tolist() == [
        ["zero-shot", "any wrong prediction"]
    ]


@pytest.mark.parametrize("training", ["", "--fine-tune 1"])
def test_explain_run_applies_the_size_mean_and_std(run, tmp_path, monkeypatch, training):
    class ReachedError(BaseException):
        pass

    def stop(*_):
        raise ReachedError

    def last_batch(flags):
        inputs = []

        def record(module, given):
            if isinstance(module, torch.nn.Conv2d) and module.in_channels == 3:
                inputs.append(given[0])

        with torch.nn.modules.module.register_module_forward_pre_hook(record), pytest.raises(ReachedError):
            main(f"{run} {model} --class car {training} {flags} --out out".split())
        return inputs[-1]

    monkeypatch.setattr("visaudit.studies.explain.folder._require_images", stop)
    (tmp_path / "classes.txt").write_text("car\nhouse\n")
    model = "--model timm:test_resnet --weights weights.pt --classes classes.txt --size 24"
    pixels = last_batch("--mean 0 --std 1")
    assert pixels.shape[1:] == (3, 24, 24) and 0 <= pixels.min() < pixels.max() <= 1
    torch.testing.assert_close(last_batch("--mean 0.25 --std 0.5"), (pixels - 0.25) / 0.5)


@pytest.mark.slow
def test_the_command_and_the_function_warn_alike_about_guessed_preprocessing(run, tmp_path, tiny_encoder, capsys):
    (tmp_path / "mine.py").write_text(
        "import torch\n\n\ndef net():\n"
        "    head = torch.nn.Linear(3, 2)\n"
        "    head.bias.data[0] = 99\n"
        "    return torch.nn.Sequential(torch.nn.AdaptiveAvgPool2d(1), torch.nn.Flatten(), head)\n"
    )
    (tmp_path / "classes.txt").write_text("car\nhouse\n")
    assert main(f"{run} --model mine.py:net --classes classes.txt --class car --out out".split()) == 0
    warning = capsys.readouterr().out.splitlines()[0]
    assert warning.startswith("Warning: ")

    def summary(**preprocessing):
        vocabulary = {"words": "words.txt", "max_word_cosine": 1, "concepts": 10, "dimensions": 12}
        options = {"classes": "classes.txt", "encoder": tiny_encoder} | vocabulary | preprocessing
        return visaudit.audit_explanations("mine.py:net", "images", "car", **options).summary

    assert summary().startswith(warning)
    assert "Warning" not in summary(image_size=32, mean=[0.5], std=[0.5])


def test_the_photos_of_a_group_stay_on_one_side(run, refused, tmp_path, monkeypatch):
    # The tiny encoder takes some scenes for near-copies, which would join the patients.
    monkeypatch.setattr("visaudit.data.groups.duplicate_groups", lambda photos, *_, **__: np.arange(len(photos)))
    monkeypatch.setattr("visaudit.studies.explain.run.run", study := Mock(side_effect=InputError("stopped")))
    command = f"{run} --setup zero-shot --behaviour wrong --erasers ortho --algorithms smallest"
    refused(f"{command} --groups patient", "has no labels.csv")
    files = [file.relative_to(tmp_path / "images") for file in sorted(tmp_path.glob("images/*/*"))]
    table = {"file": files, "class": [file.parent for file in files], "patient": np.arange(len(files)) % 6}
    pd.DataFrame(table).to_csv("images/labels.csv", index=False)
    refused(f"{command} --groups patient", "stopped")
    inputs = study.call_args.args[0]
    sides = pd.Series(inputs.split.choosing, inputs.image_files)[[file.as_posix() for file in files]]
    assert sorted(sides.groupby(table["patient"]).mean()) == [0, 0, 0, 0, 1, 1]


def test_explain_run_refuses_bad_input(run, refused, tmp_path):
    refused(f"{run} --class car", "--model is missing")
    refused(f"{run} --class car --setup zero-shot --mean 0.5", "Leave out --mean and --std")
    refused(f"{run} {MODEL} --class car --vocabulary paper --n-concepts 20", "Use --concepts 12 or fewer")
    refused(f"{run} {MODEL} --class car --erasers leace --algorithms robust", "need an additive eraser")
    refused(f"{run} {MODEL}", "a 'correct' behaviour needs its class")
    refused(f"{run} {MODEL} --class car", "2 outputs and 0 class names")
    (tmp_path / "classes.txt").write_text("Car\nhome\n")
    refused(f"{run} {MODEL} --classes classes.txt --class car", "the folder 'house' matches no one class")
    (tmp_path / "classes.txt").write_text("Car\nhouse\n")
    refused(f"{run} {MODEL} --classes classes.txt --class Cart", "Did you mean 'Car'")
    torch.save(torch.load("weights.pt") | {"fc.bias": torch.tensor([99.0, 0])}, "weights.pt")
    refused(
        f"{run} {MODEL} --classes classes.txt --class house",
        "These do have images: Car, predicted correctly (40); house, predicted as Car (40)",
    )
