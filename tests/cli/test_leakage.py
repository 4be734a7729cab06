import hashlib
import json
import os
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from PIL import Image
from samples import leakage_arrays

from visaudit.cli.main import main
from visaudit.studies.leakage import training as leakage_training

SMALL = "--backbone test_resnet --no-pretrained --image-size 32 --epochs 3 --learning-rate 0.01 --batch-size 16"


def run(command):
    assert main(["leakage", *command.split()]) == 0


def read(path):
    return json.loads(Path(path).read_text())


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    """Plain colours, named by their first two channels, and a bottleneck trained on them with the original's flags."""
    root, rng = tmp_path_factory.mktemp("bottleneck"), np.random.default_rng(0)
    rows = ["file,class,split,hue::red,hue::green,hue::blue,dark,never"]
    for number in range(160):
        bits = rng.integers(2, size=3)
        Image.new("RGB", (32, 32), tuple(bits * 180 + rng.integers(60, size=3))).save(root / f"{number}.png")
        flags = ",".join(map(str, [*bits, int(not bits.any()), 0]))
        rows.append(f"{number}.png,=$kind_{bits[0]}{bits[1]}$,{'test' if number % 4 == 0 else 'train'},{flags}")
    (root / "labels.csv").write_text("\n".join(rows))
    run(f"train --data_path {root} --output_dir {root}/run {SMALL}")
    return root


@pytest.mark.slow
def test_probe_and_trajectory_draw_all_eight_figures_with_one_protocol(trained, capsys):
    shutil.copytree(trained / "run", "run")
    run(f"probe --data_path {trained} --checkpoint run/best_model.pth")
    run(f"trajectory --checkpoint_dir run --data_path {trained} --output_dir path")
    assert sorted(path.name[0] for path in Path().rglob("[0-9]_*.png")) == list("12345678")

    static, trajectory = read("run/probe/leakage.json"), read("path/trajectory.json")
    sha256 = hashlib.sha256(Path("run/best_model.safetensors").read_bytes()).hexdigest()
    assert static["subject"]["sha256"] == sha256 and sha256 in capsys.readouterr().out
    assert static["skipped_concepts"] == {"never": "constant in training"}
    assert static["concept_auc"] > 0.95 and static["head"]["accuracy"] > 0.8 and static["same_data"]
    assert [point["epoch"] for point in trajectory["epochs"]] == [2, 3]
    shared = ("accuracy", "score", "controls", "comparisons", "intervals")
    assert [trajectory["epochs"][-1][name] for name in shared] == [static[name] for name in shared]
    assert set(static["comparisons"]) == {"leace", "true_concepts", "standard_backbone"}
    probes = pd.read_parquet("run/probe/probes.parquet").groupby("backbone")["auc"].mean()
    assert probes["bottleneck"] > 0.95 and probes["shuffled"] < 0.7


def test_a_killed_training_resumes_to_the_same_files(trained, monkeypatch):
    def killed(path, model):
        raise KeyboardInterrupt

    command = f"train --data {trained} --out run {SMALL}"
    with monkeypatch.context() as patch:
        patch.setattr(leakage_training, "save_bottleneck", killed)
        assert main(["leakage", *command.split()]) == 130
    assert Path("run/unfinished_bottleneck.safetensors").exists()
    run(command)
    again, first = (
        {path.name: path.read_bytes() for path in folder.iterdir()} for folder in (Path("run"), trained / "run")
    )
    assert again == first


@pytest.mark.slow
def test_class_level_labels_carry_over_to_probing_and_a_hybrids_side_channel_is_tested(trained):
    run(f"train --data {trained} --out run {SMALL} --concept-labels class --variant hybrid --no-standard")
    run(f"probe --data {trained} --checkpoint run --out out")
    result = read("out/leakage.json")
    assert "class-level" in result["source"] and result["soft_scores_leak"] is None
    assert "side_channel" in result["head"]["drops"] and "standard_backbone" not in result["comparisons"]


def test_checkpoints_and_data_that_do_not_belong_together_are_refused(trained, refused, capsys):
    probe, table = f"leakage probe --data {trained} --checkpoint", (trained / "labels.csv").read_text()
    refused(f"{probe} {trained}/run --backbone convnext_base", "another architecture: timm:test_resnet")
    refused(f"{probe} {trained}/run/standard.safetensors", "not a visaudit 'bottleneck' file")
    refused(f"{probe} nothing.safetensors", "there is no checkpoint")
    refused(f"leakage trajectory --data {trained} --checkpoints .", "has no epoch_")
    for old, new, message in (
        ("hue::red", "hue::pink", "lacks 1 of the checkpoint's concepts, such as 'hue::red'"),
        ("kind_00", "other", "only one of them has '=$kind_00$'"),
        ("kind_00$,train", "kind_00$,test", "class '=$kind_00$' has no training images"),
        (",test,", ",train,", "has 0 test images"),
    ):
        Path("other.csv").write_text(table.replace(old, new))
        refused(f"{probe} {trained}/run --labels other.csv", message)

    run(f"train --data {trained} --out mixed {SMALL} --backbone test_convnext --epochs 1 --no-standard")
    assert main(f"leakage train --data {trained} --out mixed {SMALL}".split()) == 2
    assert "whose model is timm:test_convnext, not timm:test_resnet" in capsys.readouterr().err
    shutil.copy(trained / "run/epoch_002.safetensors", "mixed")
    refused(
        f"leakage trajectory --data {trained} --checkpoints mixed", "epoch_002.safetensors is from another architecture"
    )


def test_a_pickled_checkpoint_is_never_run(trained, refused):
    class Payload:
        def __reduce__(self):
            return os.mkdir, ("ran",)

    for name, message in (("model.pth", "leakage arrays"), ("model.safetensors", "is damaged")):
        with Path(name).open("wb") as file:
            torch.save(Payload(), file)
        refused(f"leakage probe --data {trained} --checkpoint {name}", message)
    refused(f"leakage train --data {trained} --backbone test_resnet --weights model.pth", "not a plain state dict")
    assert not Path("ran").exists()


@pytest.mark.slow
def test_arrays_writes_the_documented_fields_and_lists_a_constant_concept(capsys):
    arrays = leakage_arrays(0, leak=2.0)
    arrays["concept_labels"][~arrays["train"], 3] = 0
    np.savez("features.npz", **arrays, concept_names=list("abcd"), head_weight=np.eye(8, 4))
    run("arrays features.npz --out out --seed 1")
    result = read("out/leakage.json")
    accuracy = result["accuracy"]
    assert result["soft_scores_leak"] is True and capsys.readouterr().out.startswith("The concept scores leak")
    assert accuracy["full"] > accuracy["soft"] > accuracy["hard"] > accuracy["residual"]
    assert result["score"] < min(result["controls"]["shuffled"], result["controls"]["random_subspace"])
    assert result["skipped_concepts"] == {"d": "constant in the held-out rows"}
    assert len(result["head"]["interventions"]) == 5 and len(result["purity"]) == 4


@pytest.mark.parametrize("removal", ["hard", "probe_span"])
def test_arrays_in_which_nothing_varies_give_an_answer(removal):
    arrays = leakage_arrays(0, rows=100)
    constant = {
        "features": np.ones((100, 1)),
        "concept_scores": np.zeros((100, 1)),
        "concept_labels": np.zeros((100, 1)),
    }
    np.savez("features.npz", **arrays | constant)
    run(f"arrays features.npz --out out --remove {removal}")
    result = read("out/leakage.json")
    assert (result["soft_scores_leak"], result["features_informative"], result["purity"]) == (False, False, {})
