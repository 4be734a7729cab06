"""The cpu profile's real stages under real DVC, from downloads to figures, with small networks."""

import json
import shutil
import sys
import time
from pathlib import Path

import loopback
import psutil
import pytest
from checkouts import Checkout, stages_run
from made_up_data import write_datasets
from ray_cluster import two_nodes
from shrunk import save_undecided, shrink, stand_ins

from visaudit.data.datasets.catalogue import DATASETS
from visaudit.pipeline.definition import stage_definitions
from visaudit.pipeline.study import studies

pytestmark = pytest.mark.slow

# Made-up archives cannot have the publishers' checksums.
WITHOUT_CHECKSUMS = """
import sys
from visaudit.cli.pipeline import main
from visaudit.data.datasets.catalogue import DATASETS
for archive in (archive for dataset in DATASETS.values() for archive in dataset.archives):
    object.__setattr__(archive, "md5", None)
sys.exit(main(["make", "reproduce", "cpu"]))
"""


def archives(data):
    def packed(name, file):
        return Path(shutil.make_archive(data / file, "zip" if file.endswith(".zip") else "gztar", data, name))

    files = {archive.file_name: name for name, dataset in DATASETS.items() for archive in dataset.archives}
    return {file: packed(name, file).read_bytes() for file, name in files.items()}


@pytest.fixture(scope="module")
def finished(tmp_path_factory, tiny_encoder):
    folder = tmp_path_factory.mktemp("cpu")
    checkout, specs = Checkout(folder / "checkout"), stand_ins(folder / "models", tiny_encoder)
    write_datasets(folder / "published")
    save_undecided("timm:test_resnet", folder / "undecided.pt", 4)

    def change(profiles):
        shrink(cpu := profiles["cpu"], specs)
        networks = [
            found for study in ("explain", "reliance", "concepts") for found in cpu[study]["classifiers"].values()
        ]
        for network in (*networks, cpu["leakage"]["bottleneck"]):
            network["model"] = "timm:test_resnet"
        cpu["concepts"]["classifiers"]["imagenet"]["weights"] = str(folder / "undecided.pt")
        cpu["concepts"]["cases"]["objects"]["classifier"] = "imagenet"

    checkout.edit_params(change)
    with pytest.MonkeyPatch.context() as patch, loopback.files(archives(folder / "published"), patch):
        patch.setenv("VISAUDIT_CACHE", str(folder / "cache"))
        checkout.first = checkout.run(sys.executable, "-c", WITHOUT_CHECKSUMS, OMP_NUM_THREADS=1, VISAUDIT_JOBS=2)
    assert stages_run(checkout.first)
    checkout.first_tables = checkout.tables("cpu")
    return checkout


def test_the_automatic_downloads_are_enough_and_what_is_skipped_is_named(finished):
    assert sorted(stages_run(finished.first)) == sorted(stage_definitions())
    assert "Skipped the planted reliances: the dataset 'dogs' is absent" in finished.first.stdout
    figures = finished.root / "figures/cpu"
    index = (figures / "README.md").read_text()
    assert "the dataset 'dogs' is absent" in index
    for name, study in studies().items():
        records = json.loads((figures / name / "provenance.json").read_text())["stages"]
        assert {records[stage]["seed"] for stage in study.plotted} == {0}
    for picture in figures.rglob("*.png"):
        assert picture.with_suffix(".pdf").exists() and picture.with_suffix(".csv").exists()
        assert picture.name in index


def test_a_clone_pulls_and_redraws_with_no_dataset_and_no_model(finished, tmp_path):
    clone, models = finished.clone(tmp_path / "clone"), finished.root.parent / "models"
    for checkout, target in ((finished, "push"), (clone, "pull")):
        checkout.add_remote(tmp_path / "store")
        assert not stages_run(checkout.make(target, "cpu"))
    models.rename(tmp_path / "away")
    try:
        assert set(stages_run(clone.make("figures", "cpu"))) == {"figures", *(f"plot_{study}" for study in studies())}
        (clone.root / "figures/cpu/find/success.png").unlink()
        assert not stages_run(clone.make("redraw", "cpu", VISAUDIT_FIGURE="find/success"))
    finally:
        (tmp_path / "away").rename(models)
    assert clone.tables("cpu") == finished.first_tables and (clone.root / "figures/cpu/find/success.png").exists()


def test_two_ray_nodes_give_the_same_tables_though_a_worker_is_killed(finished, tmp_path):
    copy = Checkout(tmp_path / "copy", finished.root, ["dvc.lock", "results"])
    stages = [folder.name for folder in (copy.root / "results/cpu/cells").iterdir()]
    assert {"reliance_systems", "explain", "leakage_variants", "leakage", "find", "concepts"} <= set(stages)
    for name in ("cells", "logs", *stages):
        shutil.rmtree(copy.root / "results/cpu" / name, ignore_errors=True)

    with two_nodes(tmp_path, OMP_NUM_THREADS="1") as (environment, cluster):
        for stage in (name for name in stage_definitions() if name in stages):
            process = copy.start("visaudit-pipeline", "stage", stage, "cpu", **environment)
            while stage == "leakage_variants":
                assert process.poll() is None, "no worker was caught at work"
                if scratch := next(copy.root.glob(f"results/cpu/cells/{stage}/.*.partial-*"), None):
                    worker = psutil.Process(int(scratch.name.rpartition("-")[2]))
                    assert cluster.pid in [parent.pid for parent in worker.parents()]
                    worker.kill()
                    break
                time.sleep(0.01)
            assert not process.communicate()[1].count("Traceback") and process.returncode == 0
    assert not stages_run(copy.make("redraw", "cpu"))
    assert copy.tables("cpu") == finished.first_tables


def test_it_rests_then_reruns_only_what_a_parameter_decides(finished):
    again = finished.make("reproduce", "cpu")
    assert not stages_run(again) and "Nothing to do" in again.stdout
    finished.edit_params(lambda profiles: profiles["cpu"]["find"]["parts"]["strings"].update(functions=3))
    again = finished.make("reproduce", "cpu")
    assert set(stages_run(again)) == {"find", "plot_find", "figures", "check"}
    assert "5 of 6 tasks are already done" in again.stderr
