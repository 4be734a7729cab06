"""`params.yaml`, `dvc.yaml` and the Makefile, without running a study."""

import subprocess

import pytest
from checkouts import ROOT
from samples import write_images

from visaudit.errors import InputError
from visaudit.pipeline.graph import read_stages
from visaudit.pipeline.load_params import load_profile
from visaudit.pipeline.study import studies


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (
            "head_width:",
            "head_widht:",
            r"'profiles\.demo\.leakage\.bottleneck\.head_widht'\. Did you mean 'head_width'",
        ),
        ("depth: 2", "depth: -2", r"study\.depth: .*greater than 0, not -2"),
        ("xpenum, naive", "xpenum, niave", "not 'niave'"),
        ("pool: cars,", "pool: car,", "unknown dataset 'car'. Did you mean 'cars'"),
        ("    seed: 0\n", "", "'profiles.demo.seed' is missing"),
        ("    seed: 0\n", "    seed: 0\n    seed: 1\n", "duplicate key"),
        ("  demo:", "  demos:", "unknown profile 'demo'. Did you mean 'demos'"),
    ],
)
def test_a_mistake_in_the_parameters_is_named(tmp_path, old, new, message):
    (tmp_path / "params.yaml").write_text((ROOT / "params.yaml").read_text().replace(old, new, 1))
    with pytest.raises(InputError, match=message):
        load_profile(tmp_path / "params.yaml", "demo")


@pytest.mark.parametrize("profile", ["demo", "cpu", "paper"])
def test_every_parameter_is_watched_by_a_stage_of_its_own_study(profile):
    params = load_profile(ROOT / "params.yaml", profile).model_dump(exclude={"only_by_name", "needs", "jobs"})
    names = {name for name in params if name not in studies()} | {
        f"{s}.{name}" for s in studies() for name in params[s]
    }
    watched = {(name, param) for name, stage in read_stages(ROOT, profile).items() for param in stage.params}
    assert {name for _, name in watched} == names
    borrowed = {(stage, name.split(".")[0]) for stage, name in watched if "." in name and stage != "data"}
    # The repair's benchmark repairs the models of the swap tests' benchmark.
    assert {(stage, study) for stage, study in borrowed if study not in stage} == {("repair_benchmark", "shortcuts")}


@pytest.mark.slow
def test_bare_dvc_repro_starts_nothing(checkout):
    write_images(checkout.root / "data/scenes", ["scene.png"])
    for arguments in ([], ["--glob", "nothing@*"]):
        result = checkout.run("dvc", "repro", *arguments)
        assert result.returncode != 0
        assert "dvc repro figures@demo" in result.stderr
        assert result.stdout.count("Running stage") == 1
    assert not (checkout.root / "results").exists()


@pytest.mark.slow
def test_the_paper_profile_starts_only_when_named(checkout):
    checkout.edit_params(lambda profiles: profiles.pop("demo"))
    assert "starts only when it is named" in checkout.run("dvc", "repro", "--keep-going", "data").stderr
    assert "the paper profile needs" in checkout.run("dvc", "repro", "data@paper").stderr


def test_make_lists_every_target_and_refuses_an_unknown_variable(monkeypatch):
    monkeypatch.delenv("MAKEFLAGS", raising=False)

    def make(*arguments):
        return subprocess.run(["make", "-C", ROOT, *arguments], capture_output=True, text=True, check=False)

    listed = make("help", "--print-data-base", "--dry-run").stdout.splitlines()
    phony = next(line for line in listed if line.startswith(".PHONY:"))
    assert set(phony.split()[1:]) == {line.split()[0] for line in make("help").stdout.splitlines() if line[:2] == "  "}
    assert "unknown variable PROFIL." in make("help", "PROFIL=cpu").stderr
