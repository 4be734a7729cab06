import re
from datetime import date
from types import SimpleNamespace

import pytest
import torch
from checkouts import ROOT

from visaudit.pipeline.preflight import machines, weights
from visaudit.pipeline.preflight.machines import Device, Node, check_machines
from visaudit.pipeline.preflight.requirements import check_requirements
from visaudit.pipeline.run import Run


@pytest.fixture(autouse=True)
def bare_machine(monkeypatch, tmp_path):
    monkeypatch.setattr(weights.constants, "HF_HUB_CACHE", str(tmp_path / "hub"))
    monkeypatch.setattr(
        "visaudit.pipeline.preflight.requirements.date", SimpleNamespace(today=lambda: date(2027, 1, 1))
    )
    monkeypatch.setattr("torch.cuda.is_available", lambda: False)
    monkeypatch.setattr("visaudit.pipeline.preflight.requirements.get_token", lambda: None)
    monkeypatch.setattr("visaudit.pipeline.preflight.requirements.revision", lambda _: None)
    monkeypatch.setattr("visaudit.pipeline.preflight.estimates._operations", lambda *_: 10**9)


@pytest.mark.slow
def test_the_paper_profile_lists_all_that_is_missing_and_its_cost_before_any_work(checkout, in_process, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "dummy-key-123")
    checkout.edit_params(lambda profiles: profiles["paper"]["needs"].update(disk_gigabytes=10**9))

    status, report, error = in_process(checkout, "reproduce", "paper")
    assert status == 2 and "nothing was started" in error and not (checkout.root / "results").exists()
    missing = set(re.findall(r"MISSING (.+?): ", report))
    assert missing == {
        *("GPU memory", "disk", "rival10", "dogs", "resnet18_places365.pth.tar", "categories_places365.txt"),
        *("diffusers:black-forest-labs/FLUX.1-dev", "ANTHROPIC_API_KEY"),
        *("wordnet", "resnet18_moco_rgb.pth", "hf:lmsys/vicuna-13b-v1.1"),
    }
    assert "cub: will be downloaded" in report and "dummy-key" not in report
    # 1,000 + 1,000 + 3 × (200 + 75) conversations, of 5,000 to 300,000 tokens, at $5 a million.
    assert re.search(r"find: .* hours, \$71 to \$4,238\n +\(2,825 conversations", report)
    assert re.search(r"reliance_systems: .* hours, \$", report) and "train_leakage: " in report
    assert "32 GB for reliance" in report and "openai:gpt-6.2-sol: the installed SDK gives it no end date" in report
    assert "celeba: optional and not here" in report and "repair_latent" not in report


def test_a_model_that_has_ended_is_missing_and_one_that_will_end_is_dated(checkout, in_process):
    def change(profiles):
        profiles["paper"]["find"]["parts"]["numeric"].update(llm="openai:gpt-4")
        profiles["paper"]["reliance"]["systems"]["parts"].update(reasoner="anthropic:claude-opus-4-5")

    checkout.edit_params(change)
    status, report, error = in_process(checkout, "preflight", "paper")
    assert status == 2 and "openai:gpt-4" in error
    assert "MISSING openai:gpt-4: not served since 2026-10-23" in report
    assert re.search(r"ok +anthropic:claude-opus-4-5: served until 2027-01-22", report)


def test_the_repair_studys_generator_and_training_count_once_its_datasets_are_here(checkout, in_process):
    for name in ("celeba", "coco_stuff"):
        (checkout.root / "data" / name).mkdir(parents=True)
    _, report, _ = in_process(checkout, "preflight", "paper")
    assert "MISSING generator.py: " in report and "celeba: optional" not in report
    # Three models of 100 epochs, and twelve fine-tunings of 20.
    assert re.search(rf"repair_context: .*\n +\(at most {123_287 * (3 * 100 + 12 * 20):,} images", report)
    # 26 targets and the protected attribute, then three methods for each target, with 160,000 generated pairs.
    seen = 20 * (27 * 202_599 + 26 * 3 * (202_599 + 2 * 160_000))
    assert re.search(rf"repair_latent: .*\n +\(at most {seen:,} images", report)


@pytest.mark.parametrize(
    ("chosen", "met", "said"),
    [
        ("cuda:0", False, "cuda:0 (small) has 8 GB"),
        ("cuda:1", True, "cuda:1 (large) has 80 GB"),
        ("cuda:2", False, "compute capability 7.0, and this PyTorch needs 7.5"),
        ("cpu", False, "the device is cpu, though CUDA is available"),
    ],
)
def test_the_chosen_device_is_checked_and_not_the_first(monkeypatch, chosen, met, said):
    cards = [("small", 8e9, 8), ("large", 80e9, 9), ("old", 32e9, 7)]
    cards = [SimpleNamespace(name=name, total_memory=size, major=major, minor=0) for name, size, major in cards]
    monkeypatch.setattr(machines, "choose_device", lambda: torch.device(chosen))
    monkeypatch.setattr("torch.cuda.is_available", lambda: True)
    monkeypatch.setattr("torch.cuda.get_device_properties", lambda device: cards[device.index])
    monkeypatch.setattr("torch.cuda.get_arch_list", lambda: ["sm_100", "sm_75", "compute_90"])
    (found,) = check_machines(ROOT, ["train_leakage"], {"leakage": 16, "find": 99}, [], None)
    assert found.met == met and said in found.detail


def test_under_ray_each_node_is_checked_and_this_machine_only_for_stages_without_tasks(monkeypatch, tmp_path):
    def ask(address, question, root, providers):
        return {"good": Node(Device(80, ""), True, []), "bare": question(tmp_path, providers)}

    def missing(*stages):
        return {found.what for found in check_machines(ROOT, stages, sizes, ["openai"], "auto") if not found.met}

    monkeypatch.setattr(machines, "ask_each_node", ask)
    sizes, on_bare = (
        {"find": 30, "explain": 8},
        {"GPU memory on bare", "the checkout on bare", "OPENAI_API_KEY on bare"},
    )
    assert missing("find") == {*on_bare, "OPENAI_API_KEY"}
    assert missing("find", "embed_explain") == {*on_bare, "OPENAI_API_KEY", "GPU memory"}
    assert missing("embed_explain") == {"OPENAI_API_KEY", "GPU memory"}


def test_a_file_of_weights_is_read_and_not_only_found(checkout):
    def found():
        lines = check_requirements(Run.open(checkout.root, "paper"), ["train_explain"])
        return next(line for line in lines if line.what == file.name)

    (file := checkout.root / "data/ssl4eo/resnet18_moco_rgb.pth").parent.mkdir(parents=True)
    file.write_text("version https://git-lfs.github.com/spec/v1")
    assert not found().met and "Git LFS pointer" in found().detail
    torch.save({"conv1.weight": torch.ones(2)}, file)
    assert found().met


@pytest.mark.parametrize(
    ("spec", "files", "met"),
    [
        ("hf:mine", ["mine/pytorch_model.bin"], False),
        ("hf:mine", ["mine/model-00001-of-00002.safetensors", "mine/training_args.bin"], True),
        ("hf:./absent", [], False),
        ("diffusers:mine", ["mine/unet/config.json", "mine/unet/a.safetensors", "mine/vae/config.json"], False),
        ("diffusers:mine", ["mine/unet/config.json", "mine/unet/a.safetensors", "mine/scheduler/other.json"], True),
        ("hf:lmsys/vicuna-13b-v1.1", ["hub/models--lmsys--vicuna-13b-v1.1/snapshots/a/pytorch_model.bin"], False),
        ("hf:lmsys/vicuna-13b-v1.1", ["hub/models--lmsys--vicuna-13b-v1.1/snapshots/a/model.safetensors"], True),
    ],
)
def test_a_model_that_is_read_only_from_safetensors_must_have_them(tmp_path, spec, files, met):
    for name in files:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    assert weights.check_safetensors(spec, tmp_path).met == met
