"""The whole contextual-bias experiment, on drawn photos in which a faint category leans on a bright one."""

import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import torch
from PIL import Image
from sklearn.metrics import average_precision_score

from visaudit.data.datasets.coco_stuff import load_coco_stuff
from visaudit.data.imageset import Box, ImageSet, as_sample
from visaudit.errors import InputError
from visaudit.ledger.claim import NOT_RUN
from visaudit.ledger.table import judge
from visaudit.models.settings import NetworkSettings
from visaudit.models.training import predict
from visaudit.pipeline.stages.repair.context_check import context_checks
from visaudit.plotting.style import PHOTOS
from visaudit.store.atomic import write_files
from visaudit.store.cache import VectorCache
from visaudit.store.formats import PROVENANCE
from visaudit.studies.repair.context.claims import claims
from visaudit.studies.repair.context.fold import Experiment
from visaudit.studies.repair.context.network import CutResNet
from visaudit.studies.repair.context.photos import LabelledPhotos
from visaudit.studies.repair.context.result import ContextResult
from visaudit.studies.repair.context.run import evaluate, run
from visaudit.studies.repair.context.settings import ContextSettings
from visaudit.studies.repair.figures.context import draw
from visaudit.studies.repair.method.context.names import METHODS
from visaudit.studies.repair.method.context.objectives import CrossEntropy

NAMES = ("ski", "snow", "dog")
NETWORK = {"model": "timm:test_resnet", "pretrained": False, "image_size": 64}
SCHEDULE = {"epochs": 3, "optimiser": "adamw", "learning_rate": 0.05, "batch_size": 64}


def settings(**changes):
    usual = {
        "dataset": "drawn",
        "network": NETWORK,
        "trained_from": "fc",
        "standard": [SCHEDULE | {"epochs": 15}],
        "fine_tuning": SCHEDULE,
        "folds": 2,
        "selection": {"pairs": 1, "min_photos": 3, "folds": 2, "rounds": 2},
        "methods": {"decorrelation_weights": [1e-7]},
        "resamples": 50,
    }
    return ContextSettings.model_validate(usual | changes)


def drawn(count):
    """Snow and dogs each colour a channel. A ski cannot be seen at all, and is mostly where the snow is."""
    rng, samples = np.random.default_rng(0), []
    for number in range(count):
        snow, dog = rng.random(2) < 0.5
        ski = rng.random() < (0.9 if snow else 0.25)
        pixels = (rng.integers(40, size=(16, 16, 3)) + 200 * np.array([snow, dog, 0])).astype(np.uint8)
        shown = frozenset(name for name, has in zip(NAMES, (ski, snow, dog), strict=True) if has)
        boxes = tuple(Box(name, 0, 0, 8, float(rng.integers(1, 16))) for name in sorted(shown))
        sample = as_sample(Image.fromarray(pixels))
        samples.append(replace(sample, name=f"{number}.png", attributes=shown, boxes=boxes, train=number % 2 == 0))
    return ImageSet(tuple(samples), attribute_names=NAMES)


@pytest.fixture(scope="module")
def experiment(tmp_path_factory):
    photos = LabelledPhotos.of(drawn(160), settings(), 0)
    return Experiment(photos, settings(), 0, VectorCache(tmp_path_factory.mktemp("cache")))


@pytest.fixture(scope="module")
def outcomes(experiment):
    return [experiment.run_fold(fold) for fold in range(2)]


@pytest.fixture(scope="module")
def result(experiment, outcomes, tmp_path_factory):
    evaluate(experiment.photos, outcomes, settings(), 0).save(folder := tmp_path_factory.mktemp("result"))
    return ContextResult.load(folder)


def test_the_pair_is_found_and_every_photo_is_tested_once(result, outcomes):
    assert sorted(np.concatenate([outcome.rows for outcome in outcomes])) == list(range(160))
    assert result.pairs[["pair", "folds"]].to_numpy().tolist() == [["ski with snow", 2]]
    bias = result.bias[result.bias["pair"] == "ski with snow"].set_index("measure")
    assert bias["low"]["bias at equal size"] > 1 and bias["low"]["size ratio"] < 1 < bias["high"]["size ratio"]


def test_each_precision_leaves_out_the_other_kind_of_positive(result, experiment, outcomes):
    ski, snow, _ = experiment.photos.labels[np.concatenate([outcome.rows for outcome in outcomes])].T
    scores = dict(zip(METHODS, np.hstack([outcome.probabilities[..., 0] for outcome in outcomes]), strict=True))
    for row in result.mean_precision.itertuples():
        used = ~ski | (snow == (row.photos == "co-occurring"))
        assert row.value == pytest.approx(100 * average_precision_score(ski[used], scores[row.method][used]))


def test_on_frozen_features_only_the_methods_that_touch_a_categorys_loss_move_it(outcomes):
    scores = dict(zip(METHODS, outcomes[0].probabilities, strict=True))
    unmoved = [method for method in METHODS if np.array_equal(scores[method], scores["trained longer"])]
    assert unmoved == ["trained longer", "remove labels", "negative penalty"]


def test_the_test_photos_labels_decide_nothing(experiment, outcomes):
    photos = experiment.photos
    flipped = replace(photos, labels=photos.labels ^ (photos.folds == 0)[:, None])
    again = replace(experiment, photos=flipped).run_fold(0)
    for name in ("pairs", "chosen_at", "probabilities"):
        assert np.array_equal(getattr(again, name), getattr(outcomes[0], name))


def test_planting_withholds_only_exclusive_training_photos():
    planted = settings(folds=None, planted=[{"category": "ski", "context": "snow", "exclusive": 2}])
    photos = LabelledPhotos.of(drawn(80), planted, 0)
    exclusive = photos.labels[:, 0] & ~photos.labels[:, 1] & (photos.folds < 0)
    assert exclusive.sum() > photos.trainable[exclusive].sum() == 2 and photos.trainable[~exclusive].all()


@pytest.mark.parametrize("model", ["timm:test_resnet", "torchvision:resnet18"])
def test_a_network_gives_the_same_features_wherever_it_is_cut(model):
    images, features = drawn(3), []
    for layer in ("conv1", "layer4", "fc"):
        resnet = CutResNet(NetworkSettings(**NETWORK | {"model": model}), layer, 0)
        network = resnet.untrained(images.attribute_matrix())
        features.append(predict(CrossEntropy(network), resnet.inputs(images, VectorCache())))
    assert all(torch.allclose(other, features[0], atol=1e-4) for other in features[1:])


def test_training_all_layers_resumes_from_its_checkpoints(tmp_path, monkeypatch):
    once = SCHEDULE | {"epochs": 1, "optimiser": "sgd"}
    small = {"network": NETWORK | {"image_size": 32}, "selection": {"pairs": 1, "folds": 2}, "folds": None}
    whole = settings(trained_from="conv1", standard=[once, once], fine_tuning=once, **small)
    experiment = Experiment(LabelledPhotos.of(drawn(40), whole, 0), whole, 0, VectorCache())
    first, steps = experiment.run_fold(0, tmp_path), []
    monkeypatch.setattr(torch.optim.SGD, "zero_grad", lambda optimiser: steps.append(optimiser))
    again = experiment.run_fold(0, tmp_path)
    kept = [method != "attribute decorrelation" for method in METHODS]
    assert len(steps) == 2  # Only decorrelation's two heads are trained again.
    assert np.array_equal(again.probabilities[kept], first.probabilities[kept])


@pytest.mark.slow
def test_photos_stay_in_the_ignored_folder_and_the_ledger_reads_the_tables(result, tmp_path):
    files = draw(result)
    assert {name for name in files if "cams" in name} == {f"{PHOTOS}/context_cams.{x}" for x in ("png", "pdf", "csv")}
    write_files(tmp_path, files)
    record = {
        "parameters": {"repair.context": settings().model_dump(mode="json")},
        "datasets": {"repair/drawn": {"images": 160, "note": ""}},
    }
    PROVENANCE.write_json(tmp_path / "provenance.json", {"stages": {"repair_context": record}})
    rows = pd.DataFrame(judge(claim, tmp_path) for claim in claims()).set_index("claim")
    assert NOT_RUN not in set(rows["verdict"])
    assert set(rows.loc[rows["kind"] == "number", "verdict"]) == {"not comparable at this scale"}
    assert rows["why"]["In exclusive mAP, CAM-based is above standard"] == "the features are frozen"
    means = result.mean_precision.set_index(["method", "photos"])["value"]
    gap = means["weighted", "co-occurring"] - means["standard", "co-occurring"]
    assert rows["ours"]["In co-occurring mAP, weighted is below standard"] == pytest.approx(gap, rel=1e-3)


def test_the_summary_says_when_methods_cannot_be_told_apart(result):
    unclear = replace(result, differences=result.differences.assign(holm_p_value=0.06))
    clear = replace(result, differences=result.differences.assign(holm_p_value=0.04))
    assert unclear.summary().count("cannot tell any method") == 4 and "cannot tell" not in clear.summary()


@pytest.mark.parametrize(("context", "passes"), [("snow", True), ("dog", False)])
def test_the_check_fails_unless_the_planted_pair_comes_first(result, tmp_path, context, passes):
    replace(result, planted=[["ski", context]]).save(tmp_path / "repair_context")
    assert next(context_checks(tmp_path)).passed is passes


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"trained_from": "layer5"}, "unknown layer 'layer5'"),
        ({"network": NETWORK | {"model": "timm:test_efficientnet"}}, "not laid out as a ResNet"),
        ({"left_out": ["cat"]}, "unknown category 'cat'"),
        ({"left_out": ["ski", "dog"]}, "under two categories"),
        ({"folds": 30}, "no photos to train or test on"),
        ({"selection": {"min_photos": 50}}, "no category has 50 held-out photos"),
    ],
)
def test_bad_input_gets_one_line(changes, message):
    with pytest.raises(InputError, match=message):
        run(drawn(20), settings(**changes), 0, VectorCache())


def test_pairs_with_too_few_test_photos_are_not_reported(experiment, outcomes):
    with pytest.raises(InputError, match="no chosen pair has 50 test photos"):
        evaluate(experiment.photos, outcomes, settings(min_tested=50), 0)


def test_coco_stuff_joins_things_and_stuff_and_takes_the_split_of_2014(tmp_path):
    (tmp_path / "annotations").mkdir()
    for part, numbers in (("train2017", [1, 2]), ("val2017", [3])):
        for kind, names in (("instances", ["skis"]), ("stuff", ["snow", "other"])):
            content = {
                "images": [{"id": n, "file_name": f"{n:012}.jpg"} for n in numbers],
                "categories": [{"id": n, "name": name} for n, name in enumerate(names)],
                "annotations": [
                    {"image_id": numbers[0], "category_id": n, "bbox": [0, 0, 4, 4]} for n in range(len(names))
                ],
            }
            (tmp_path / f"annotations/{kind}_{part}.json").write_text(json.dumps(content))
    held_out = [{"file_name": f"COCO_val2014_{n:012}.jpg"} for n in (2, 3)]
    (tmp_path / "annotations/captions_val2014.json").write_text(json.dumps({"images": held_out}))
    images = load_coco_stuff(tmp_path)
    assert images.attribute_names == ("skis", "snow") and images.train_mask().tolist() == [True, False, False]
    assert [sample.attributes for sample in images.samples] == [{"skis", "snow"}, set(), {"skis", "snow"}]
