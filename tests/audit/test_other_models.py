"""Audits of multi-label models, detectors and tables of predictions."""

import json
import runpy
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from PIL import Image

import visaudit
from visaudit.audit.chance import recall_against_chance
from visaudit.cli.main import main

NAMES = ["zebra", "apple", "snow", "grass", "ball", "hat"]


def bands(image):
    return np.array(image.convert("L"))[:24:4, 0] / 255


def all_bands():
    files = sorted(Path("photos").rglob("*.png"))
    return pd.DataFrame(
        [bands(Image.open(file)) for file in files], [str(f.relative_to("photos")) for f in files], NAMES
    )


def found(result):
    return {(finding["subject"], finding["attribute"]) for finding in result.data["findings"]}


def test_a_multi_label_model_is_audited_by_its_misses_and_false_alarms(draw_photos):
    draw_photos(count=100)
    truth = all_bands()
    (truth[["zebra", "ball", "hat"]] > 0.5).astype(int).to_csv("labels.csv", index_label="file")
    layer = torch.nn.Linear(6, 3)  # Grass hides a ball, and snow passes for a hat.
    weight = torch.tensor([[9.0, 0, 0, 0, 0, 0], [0, 0, 0, -7, 9, 0], [0, 0, 7, 0, 0, 14]])
    layer.load_state_dict({"weight": weight, "bias": torch.full((3,), -4.0)})
    model = torch.nn.Sequential(torch.nn.Flatten(), layer), runpy.run_path("mine.py")["prepare"]
    result = visaudit.audit(model, "photos", labels="labels.csv", classes=["zebra", "ball", "hat"], swaps=False)

    assert found(result) == {("ball", "grass"), ("anything but hat mistaken for hat", "snow")}
    assert result.data["images"]["tested"] == (truth[["zebra", "ball", "hat"]] > 0.5).any(axis=1).sum()
    verdicts = {record["class"]: record["verdict"] for record in result.data["classes"]}
    assert verdicts == {"zebra": "nothing_found", "ball": "findings", "hat": "findings"}
    photos, own = result.tables["photos"], layer(torch.tensor(truth.to_numpy()).float()).sigmoid().detach().numpy()
    np.testing.assert_allclose(photos[[f"probability of {name}" for name in ("zebra", "ball", "hat")]], own, atol=1e-5)
    present = truth[["zebra", "ball", "hat"]].to_numpy() > 0.5
    assert list(photos["correct"]) == list(((own > 0.5) == present).all(axis=1))
    assert result.data["accuracy"]["value"] == pytest.approx((own > 0.5)[present].mean())
    assert all(finding["cost"]["worse"] < 0.2 < 0.9 < finding["cost"]["better"] for finding in result.data["findings"])


@pytest.mark.slow
def test_swaps_take_only_the_photos_with_one_label(draw_photos):
    draw_photos(count=24)
    truth = all_bands()[["zebra", "apple", "hat"]] > 0.5
    truth.astype(int).to_csv("labels.csv", index_label="file")
    options = {"labels": "labels.csv", "classes": ["zebra", "apple"], "segmenter": "none"}
    (pair,) = visaudit.audit("mine.py:shortcut", "photos", **options).data["swaps"]["pairs"]
    assert pair["photos"] == truth[~truth["hat"]].sum()[["zebra", "apple"]].min()


def test_a_model_with_one_class_a_photo_keeps_only_the_single_labels(draw_photos):
    draw_photos(count=20)
    truth = all_bands()[["zebra", "hat"]] > 0.5
    truth.astype(int).to_csv("labels.csv", index_label="file")
    options = {"labels": "labels.csv", "classes": ["zebra", "hat"], "swaps": False, "activation": "softmax"}
    result = visaudit.audit("mine.py:shortcut", "photos", **options)
    assert set(result.tables["photos"].dropna(subset="label")["file"]) == set(truth.index[truth.sum(axis=1) == 1])
    assert f"{(truth.sum(axis=1) != 1).sum()} photos with several labels or none" in result.summary


def test_recall_by_chance_is_that_of_shuffled_answers():
    rng = np.random.default_rng(0)
    present, given = rng.random((2, 200, 3)) < [0.1, 0.3, 0.6]
    shuffled = np.array([rng.permuted(given, axis=0)[present].mean() for _ in range(4000)])
    record = recall_against_chance(present, given)
    assert record["at_chance"] and record["chance"] == pytest.approx(shuffled.mean(), abs=0.003)
    assert record["p_value"] == pytest.approx((shuffled >= record["value"]).mean(), abs=0.03)
    assert not recall_against_chance(present, present)["at_chance"]
    assert not recall_against_chance(np.ones((40, 1), bool), given[:40, 1:2])["at_chance"]


@pytest.mark.slow
def test_a_plain_function_gets_the_swaps_and_the_findings_of_its_network(draw_photos):
    def scores(images):
        return [[3 * band[0] + 6 * band[2], 3 * band[1]] for band in map(bands, images)]

    draw_photos(count=40)
    options = {"classes": ["zebra", "apple"], "segmenter": "none"}
    plain, network = (visaudit.audit(model, "photos", **options) for model in (scores, "mine.py:shortcut"))
    assert found(plain) == found(network) >= {("apple", "snow")} and plain.data["swaps"]["pairs"]
    np.testing.assert_allclose(*(result.tables["photos"]["probability"] for result in (plain, network)), atol=1e-3)


def detector(images):
    """Find each zebra, but beside its place in snow, and see a second one in a hat."""
    results = []
    for zebra, apple, snow, _, _, hat in (bands(image) > 0.5 for image in images):
        boxes = [[2 + 9 * snow, 2, 12 + 9 * snow, 12], [14, 14, 22, 22], [0, 16, 6, 22]]
        scores = [0.9 * zebra, 0.8 * apple, 0.7 * (hat and zebra)]
        results.append(
            {"boxes": torch.tensor(boxes), "labels": torch.tensor([1, 2, 1]), "scores": torch.tensor(scores)}
        )
    return results


@pytest.mark.slow
def test_a_detector_is_audited_by_its_misses(draw_photos):
    draw_photos(count=80)
    truth = all_bands() > 0.5
    coco = {
        "images": [{"id": n, "file_name": name, "width": 24, "height": 24} for n, name in enumerate(truth.index)],
        "categories": [{"id": 5, "name": "zebra"}, {"id": 1, "name": "apple"}],
        "annotations": [
            {
                "id": n,
                "image_id": n,
                "category_id": 5 if zebra else 1,
                "bbox": [2, 2, 10, 10] if zebra else [14, 14, 8, 8],
            }
            for n, zebra in enumerate(truth["zebra"])
        ],
    }
    Path("boxes.json").write_text(json.dumps(coco))
    result = visaudit.audit(detector, "photos", labels="boxes.json", classes=["background", "zebra", "apple"], pairs=8)

    assert found(result) == {("zebra", "snow")}
    snowy, hats = (int((truth["zebra"] & truth[name]).sum()) for name in ("snow", "hat"))
    assert result.tables["detections"].values.tolist() == [
        ["zebra", 80, 80 - snowy, snowy, snowy + hats],
        ["apple", 80, 80, 0, 0],
    ]
    assert "this is a detector" in " ".join(result.data["not_run"])
    with pytest.raises(visaudit.InputError, match="the photos have no boxes"):
        visaudit.audit(detector, "photos", classes=["background", "zebra", "apple"])


def predictions():
    truth = all_bands()
    logits = pd.DataFrame({"zebra": 3 * truth["zebra"] + 6 * truth["snow"], "apple": 3 * truth["apple"]})
    return logits, np.exp(logits).div(np.exp(logits).sum(axis=1), axis=0)


@pytest.mark.slow
def test_a_table_of_predictions_gives_the_findings_of_the_model_that_made_it(draw_photos):
    draw_photos(count=60)
    chances = predictions()[1].add_prefix("prob_").rename_axis("file")
    chances.assign(label=[name.split("/")[0] for name in chances.index]).to_csv("photos/predictions.csv")
    assert main("audit --model photos/predictions.csv --images photos/predictions.csv --out out".split()) == 0
    report = json.loads(Path("out/report.json").read_text())
    direct = visaudit.audit("mine.py:shortcut", "photos", classes=["zebra", "apple"], swaps=False).data["findings"]
    assert [finding["id"] for finding in report["findings"]] == [finding["id"] for finding in direct] != []
    assert any("swap tests" in note and "a table of predictions" in note for note in report["left_out"])


@pytest.mark.parametrize(
    "form",
    [
        lambda logits, chances: chances.assign(age=np.arange(len(chances))),
        lambda logits, chances: (100 * chances).add_suffix(" score"),
        lambda logits, chances: logits,
        lambda logits, chances: logits.add_prefix("logit_").assign(predicted=logits.idxmax(axis=1), age=3),
        lambda logits, chances: pd.DataFrame({"pred": chances.idxmax(axis=1), "confidence": chances.max(axis=1)}),
        lambda logits, chances: pd.DataFrame({"y_pred": chances.idxmax(axis=1), "y_prob": chances["apple"]}),
        lambda logits, chances: pd.DataFrame({"prob_apple": chances["apple"]}),
    ],
)
def test_each_form_of_table_gives_the_models_probabilities(draw_photos, form):
    draw_photos(count=6)
    logits, chances = predictions()
    result = visaudit.audit(form(logits, chances)[1:].rename_axis("image").reset_index(), "photos")
    photos = result.tables["photos"].set_index("file")
    assert list(photos["predicted"]) == list(chances[1:].idxmax(axis=1))
    np.testing.assert_allclose(photos["probability"], chances[1:].max(axis=1), atol=1e-6)
    assert list(result.tables["passed_over"]["file"]) == [chances.index[0]]


def test_a_column_that_may_or_may_not_be_a_class_is_asked_about(draw_photos):
    draw_photos(count=3)
    predictions()[0].assign(pear=1.5).to_csv("logits.csv", index_label="file")
    with pytest.raises(visaudit.InputError, match=r"is 'pear' in logits\.csv a class"):
        visaudit.audit("logits.csv", "photos")
    assert visaudit.audit("logits.csv", "photos", classes=["zebra", "apple", "pear"]).data["model"]["classes"] == 3


@pytest.mark.parametrize("first", [0, 1])
def test_a_detector_is_paired_with_boxes_whose_classes_are_numbers(draw_photos, first):
    draw_photos(count=8, name=lambda label, number: f"{number}.png")
    Path("classes.txt").unlink()
    for number in range(16):
        box = np.array([[7, 7, 10, 10], [18, 18, 8, 8]][number % 2]) / 24
        Path(f"photos/{number}.txt").write_text(" ".join(map(str, [first + number % 2, *box])))
    result = visaudit.audit(detector, "photos", classes=["background", "zebra", "apple"])
    counts, snowy = result.tables["detections"].set_index("class"), (all_bands()[["zebra", "snow"]] > 0.5).all(axis=1)
    assert counts["objects"].to_dict() == {"zebra": 8, "apple": 8}
    assert counts["missed"].to_dict() == {"zebra": snowy.sum(), "apple": 0}

    def in_shares(images):
        return [{**found, "boxes": found["boxes"] / 24} for found in detector(images)]

    with pytest.raises(visaudit.InputError, match="as shares of the photo"):
        visaudit.audit(in_shares, "photos", classes=["background", "zebra", "apple"])


def test_percentages_and_shuffled_series_are_read_as_they_were_meant(draw_photos):
    def percentages(images):
        return 100 * torch.tensor([[3 * band[0] + 6 * band[2], 3 * band[1]] for band in map(bands, images)]).softmax(1)

    draw_photos(count=4)
    chances = predictions()[1]
    paths, labels = pd.Series("photos/" + chances.index), pd.Series([name.split("/")[0] for name in chances.index])
    result = visaudit.audit(percentages, paths[::-1], labels=labels, classes={1: "apple", 0: "zebra"}, swaps=False)
    np.testing.assert_allclose(result.tables["photos"]["probability"], chances.max(axis=1), atol=1e-5)
    assert list(result.tables["photos"]["label"]) == list(labels)
