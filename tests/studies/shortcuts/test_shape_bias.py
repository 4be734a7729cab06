"""Shape bias, with models that were built to go by outline, by colour, or by nothing."""

import json
from collections import Counter

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from samples import noise_set

from visaudit.cli.main import main
from visaudit.data.class_names import imagenet_aliases
from visaudit.data.photos import list_photos
from visaudit.models.style_features import StyleNetwork
from visaudit.studies.shortcuts.shape_bias.counts import decisions, shape_bias
from visaudit.studies.shortcuts.shape_bias.cue_conflict import category_outputs, cues
from visaudit.studies.shortcuts.shape_bias.pairs import draw_pairs
from visaudit.studies.shortcuts.shape_bias.result import ShapeBiasResult

CLASSES = ("top", "middle", "bottom")  # Each has a bright band in that place, and is red, green or blue.
MODELS = """
import torch

class Reader(torch.nn.Module):
    def __init__(self, axes):
        super().__init__()
        self.axes = axes

    def forward(self, images):
        return 20 * images.unflatten(2, (3, -1)).mean(dim=self.axes)

def by_shape():
    return Reader((1, 3, 4))

def by_colour():
    return Reader((2, 3, 4))
"""


def drawn(shape, texture, seed):
    light = np.random.default_rng(seed).uniform(0.2, 0.4, (24, 24, 1))
    light[8 * shape : 8 * shape + 8] += 0.5
    return Image.fromarray((light * np.roll([255, 110, 110], texture)).astype(np.uint8))


@pytest.fixture
def command(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("visaudit.models.style_features.StyleNetwork", lambda spec, _: StyleNetwork(spec, False))
    (tmp_path / "models.py").write_text(MODELS)
    (tmp_path / "classes.txt").write_text("\n".join(CLASSES))
    for seed, (shape, texture, copy) in enumerate(np.ndindex(3, 3, 4)):
        name = f"conflict/{CLASSES[shape]}{copy}-{CLASSES[texture]}1.png"
        for number, file in enumerate([name, *[f"photos/{CLASSES[shape]}/{copy}{n}.png" for n in "ab"]]):
            if not number or shape == texture:
                (tmp_path / file).parent.mkdir(parents=True, exist_ok=True)
                drawn(shape, texture, [seed, number]).save(tmp_path / file)

    def run(model, options):
        shared = (
            f"--model models.py:{model} --classes classes.txt --size 24 --resize stretch --mean 0 --std 1 --out out"
        )
        return main(["shape-bias", *shared.split(), *options.split()]), capsys.readouterr()

    return run


def test_ready_made_images_show_which_cue_a_model_was_built_on(command, tmp_path):
    status, said = command("by_colour", "--cue-conflict conflict")
    assert status == 0 and "The shape bias is 0% (95% interval 0% to 14%)" in said.out
    assert "0 answers follow the shape, 24 the texture and 0 neither" in said.out and "12 of 12" in said.out
    assert ShapeBiasResult.load(tmp_path / "out").summary() in said.out
    assert len(pd.read_csv(tmp_path / "out/figures/answers.csv")) == 36


@pytest.mark.slow
def test_edits_of_a_users_photos_show_it_too(command, tmp_path, monkeypatch):
    options = "--images photos --features timm:test_resnet --edits texture --edit-size 32 --steps 1 --samples 16"
    monkeypatch.setattr("visaudit.studies.shortcuts.shape_bias.run._EXAMPLES", 1)
    for model, verdict, counts in (("by_shape", "shape", (12, 0)), ("by_colour", "texture", (0, 12))):
        assert command(model, options)[0] == 0
        (found,) = json.loads((tmp_path / "out/shape_bias.json").read_text())["measurements"]
        bias = found["shape_bias"]
        assert (bias["verdict"], (bias["shape"], bias["texture"])) == (verdict, counts)
        assert found["edits"]["texture"]["controls_kept"] == 12
        assert (tmp_path / "out/figures/with_photos/edits.png").exists()
        # The second model must find the first one's edits in the cache.
        monkeypatch.setattr("visaudit.edits.deformable.transfer.StyleTransfer.edit", None)


def test_photos_that_the_model_gets_wrong_unedited_are_left_out(command, tmp_path):
    (tmp_path / "classes.txt").write_text("middle\ntop\nbottom")
    status, said = command("by_shape", "--images photos --features timm:test_resnet")
    assert status == 0 and "Could not tell" in said.out and "Of 12 pairs, 12 were left out" in said.out


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("", "either --cue-conflict"),
        ("--cue-conflict photos", "not named SHAPE-TEXTURE"),
        ("--images photos/top", "fewer than two classes"),
        ("--images photos --edit-size 8", "--edit-size"),
        ("--images photos --features vgg16", "timm:NAME"),
    ],
)
def test_bad_input_gets_one_line(command, tmp_path, options, message):
    status, said = command("by_shape", options)
    assert status == 2 and message in said.err.splitlines()[-1] and not (tmp_path / "out").exists()


def record(kept, donor, neither, controls=0, controls_kept=0):
    return {"kept": kept, "donor": donor, "neither": neither, "controls": controls, "controls_kept": controls_kept}


def test_the_published_decisions_give_the_published_bias():
    bias = shape_bias(record(162, 572, 466), 16)
    assert bias["value"] == pytest.approx(0.221, abs=5e-4) and bias["verdict"] == "texture"
    assert shape_bias(record(11, 9, 0, 20, 20), 2)["verdict"] == "no_clear_lead"


@pytest.mark.parametrize(
    ("counts", "classes", "why"),
    [((9, 0, 1), 16, "fewer than 10"), ((30, 0, 5, 35, 12), 10, "mostly wrong"), ((20, 0, 0, 20, 11), 2, "guessing")],
)
def test_it_cannot_tell_from_few_answers_or_a_failed_control(counts, classes, why):
    bias = shape_bias(record(*counts), classes)
    assert bias["verdict"] == "could_not_tell" and bias["value"] is None and why in bias["why_not"]


def test_a_model_that_guesses_seldom_gets_a_bias():
    draws = np.random.default_rng(0).multinomial(240, [1 / 16, 1 / 16, 14 / 16], size=200).tolist()
    assert np.mean([shape_bias(record(*counts), 16)["value"] is not None for counts in draws]) < 0.08


def test_a_category_gets_the_mean_of_its_imagenet_classes():
    outputs = category_outputs(["airplane", "dog"], imagenet_aliases())
    assert outputs == {"airplane": [404], "dog": list(range(151, 269))}
    probabilities = np.zeros((1, 1000))
    probabilities[0, 151:269], probabilities[0, 404] = 0.008, 0.05
    assert decisions(probabilities, outputs) == ["airplane"]


def test_the_published_images_name_sixteen_categories_that_imagenet_has(outside):
    named = cues(list_photos(outside("data/cue_conflict")))
    assert len(category_outputs(sorted({name for pair in named for name in pair}), imagenet_aliases())) == 16


@pytest.mark.parametrize("seed", range(5))
def test_no_photo_is_edited_twice_and_edits_and_controls_share_their_donors(seed):
    samples = noise_set(20).samples
    classes = {"a": samples[:9], "b": samples[9:15] * 2, "c": samples[15:18], "d": samples[18:19]}
    label = {sample: name for name, members in classes.items() for sample in members}
    pairs = list(draw_pairs(classes, np.random.default_rng(seed)))
    photos, donors, controls = zip(*pairs, strict=True)
    assert Counter(map(label.get, photos)) == {"a": 3, "b": 3, "c": 1}
    assert len({*photos, *donors}) == 14 and set(donors) == set(controls)
    assert all(label[pair.donor] != label[pair.photo] == label[pair.control_donor] for pair in pairs)
