"""The real stages under real DVC, with small networks."""

import re
import shutil

import pytest
from samples import write_images

from visaudit.pipeline.params import CheckParams
from visaudit.pipeline.scenes import scenes_are_pinned
from visaudit.pipeline.stages.check import run_checks
from visaudit.store.formats import LEAKAGE, write_result


def shrink_demo(profiles, encoder):
    demo = profiles["demo"]
    demo.update(encoder={"model": encoder}, check=None)
    networks = [*demo["explain"]["classifiers"].values(), *demo["reliance"]["classifiers"].values()]
    for network in (*networks, demo["leakage"]["bottleneck"]):
        network.update(model="timm:test_resnet", pretrained=False, image_size=32)
        network["schedule"].update(epochs=2)
    for case in demo["explain"]["cases"].values():
        case["behaviours"] = [{"kind": "wrong"}, {"kind": "confused", "label": "car", "other": "hot air balloon"}]
    demo["explain"]["cases"]["zero_shot"] = {
        "dataset": "clean",
        "zero_shot": True,
        "behaviours": [{"kind": "missed", "label": 0}],
    }
    demo["leakage"]["bottleneck"].update(checkpoint_every=1)
    demo["leakage"]["variants"]["schedule"].update(epochs=1)
    demo["leakage"]["validation"].update(cases=1)
    demo["explain"]["study"].update(concepts=20, max_images=5, max_word_cosine=1.0)
    demo["reliance"]["planted"].update(discounts=[0.9], repeats=1, unbiased_subjects=3, pool_sizes=[40])


def stages_run(result):
    assert result.returncode == 0, result.stderr
    return re.findall(r"Running stage '(\w+)@", result.stdout)


def test_the_pipeline_runs_then_rests_then_reruns_one_study(checkout, scenes, tiny_encoder):
    checkout.edit_params(lambda profiles: shrink_demo(profiles, tiny_encoder))
    shutil.copytree(scenes, checkout.root / "data/scenes")
    # To an encoder with random weights, most of the cars are copies of one another.
    write_images(checkout.root / "data/scenes/cars", [file.name for file in sorted(scenes.glob("cars/*.png"))])
    pin, figures = (checkout.root / "data.dvc").read_text(), checkout.root / "figures/demo"
    reproduce = ("visaudit-pipeline", "make", "reproduce", "demo")

    first = checkout.run(*reproduce)
    assert len(stages_run(first)) == 17
    assert first.stderr.count("differ from those pinned") == 1
    assert (checkout.root / "data.dvc").read_text() == pin
    pictures = list(figures.rglob("*.png"))
    assert {picture.parent.name for picture in pictures} == {"explain", "leakage", "with_photos", "reliance"}
    assert {picture.name[0] for picture in figures.glob("leakage/**/*.png")} >= set("12345678")
    for picture in pictures:
        assert picture.with_suffix(".pdf").exists() and picture.with_suffix(".csv").exists()
        assert picture.name in (figures / "README.md").read_text()

    second = checkout.run(*reproduce)
    assert (stages_run(second), second.stdout) == ([], "Nothing to do: figures/demo/ is up to date.\n")

    checkout.edit_params(lambda profiles: profiles["demo"]["leakage"]["validation"].update(cases=2))
    assert set(stages_run(checkout.run(*reproduce))) == {"leakage", "plot_leakage", "figures", "check"}


def test_bad_data_gives_one_message_and_leaves_no_output(checkout, tmp_path):
    def only_eurosat(profiles):
        for study in ("explain", "leakage", "reliance"):
            datasets = profiles["cpu"][study]["datasets"]
            datasets.update({name: {"format": "folders", "path": "eurosat"} for name in datasets})

    def message():
        result = checkout.run("visaudit-pipeline", "make", "explain", "cpu", VISAUDIT_DATA=tmp_path / "my data")
        assert result.returncode == 2
        assert not [path for path in checkout.root.glob("results/**/*") if path.is_file()]
        (line,) = result.stderr.splitlines()
        return line

    checkout.edit_params(only_eurosat)
    assert re.search(r"needs .*my data/eurosat, which is missing.*DATA=", message())
    write_images(tmp_path / "my data/eurosat", ["Forest/1.png", "River/1.png"])
    (tmp_path / "my data/eurosat/River/2.png").write_text("broken")
    assert re.search(r"cannot read the image .*River/2\.png.*Replace or remove it", message())


def test_the_pin_is_dvcs_own_hash(checkout):
    write_images(checkout.root / "data/scenes", ["a/1.png", "a-b/1.png", "a/10.png", "b.png"])
    assert checkout.run("dvc", "commit", "--force", "data.dvc").returncode == 0
    assert scenes_are_pinned(checkout.root)
    (checkout.root / "data/scenes/b.png").write_text("another")
    assert not scenes_are_pinned(checkout.root)


def right_results():
    def rule(classifier, directions, word, images):
        return {
            "classifier": classifier,
            "algorithm": "xpenum",
            "kind": "cxp",
            "directions": directions,
            "positive": [word],
            "negative": [],
            "images": images,
        }

    numbers = {"accuracy_true": 0.5, "accuracy_with_scores": 0.5, "p_value": 0.5}
    return {
        "reliance/classifiers": [
            {"subject": "shortcut", "finding": "car in the snow", "effect": 0.8},
            {"subject": "control", "finding": None, "effect": None},
        ],
        "reliance/subjects": [
            {"variant": "whole pool", "planted": 1, "recovered": 1, "finding": "red"},
            {"variant": "whole pool", "planted": 0, "recovered": 0, "finding": None},
        ],
        "explain/top": [
            rule("shortcut", "words", "snow", 90),
            rule("shortcut", "random", "random 1", 20),
            rule("control", "words", "wheel", 40),
            rule("control", "random", "random 2", 50),
        ],
        "details": [{"concept_accuracy": 0.99}],
        "leakage/probes": [
            {"backbone": "bottleneck", "stage": 4, "auc": 1.0},
            {"backbone": "untrained", "stage": 4, "auc": 0.9},
        ],
        "leakage/soft_scores": [
            {"scores": "planted leak", "leak": True} | numbers,
            {"scores": "noisy copies", "leak": False} | numbers,
        ],
    }


@pytest.mark.parametrize(
    ("table", "row", "change", "failure"),
    [
        ("reliance/classifiers", 0, {}, None),
        ("reliance/classifiers", 0, {"finding": "snowboard"}, "finds snow"),
        ("reliance/classifiers", 0, {"effect": -0.8}, "finds snow"),
        ("reliance/classifiers", 0, {"finding": None, "effect": None}, "finds snow"),
        ("reliance/classifiers", 1, {"finding": "red", "effect": 0.1}, "finds nothing"),
        ("reliance/subjects", 0, {"recovered": 0}, "recovers at least"),
        ("reliance/subjects", 1, {"finding": "red"}, "flags at most"),
        ("explain/top", 0, {"positive": ["wheel"]}, "'shortcut' is snow"),
        ("explain/top", 1, {"images": 95}, "'shortcut' is snow"),
        ("explain/top", 2, {"positive": ["snow"]}, "'control' is not snow"),
        ("details", 0, {"concept_accuracy": 0.8}, "concepts right"),
        ("leakage/probes", 0, {"auc": 0.8}, "random weights"),
        ("leakage/soft_scores", 0, {"leak": None}, "planted leak"),
        ("leakage/soft_scores", 1, {"leak": True}, "noisy copies"),
    ],
)
def test_each_check_fails_on_its_own_fault(tmp_path, table, row, change, failure):
    tables, words = right_results(), {"attribute_words": {"snow": ["snow"]}}
    tables[table][row].update(change)
    LEAKAGE.write_json(tmp_path / "leakage/leakage.json", tables.pop("details")[0])
    for name, rows in tables.items():
        write_result(tmp_path, name, rows, words | {"classifiers": {"shortcut": words, "control": words}})
    params = CheckParams(
        shortcut_classifier="shortcut",
        control_classifier="control",
        attribute="snow",
        min_recovery=0.9,
        max_false_alarms=0.1,
    )
    failed = [check.claim for check in run_checks(tmp_path, params) if not check.passed]
    assert [failure in claim for claim in failed] == ([True] if failure else [])
