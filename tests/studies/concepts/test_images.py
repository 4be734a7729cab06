"""From images to results: probe sets as users hold them, regions, and a model's maps."""

import json
from dataclasses import replace

import numpy as np
import pytest
import torch
from PIL import Image
from samples import noise_set, write_images
from torch import nn

import visaudit
from visaudit.data.imageset import Box, Sample
from visaudit.data.prepared import read_image_set, write_image_set
from visaudit.data.probe_sets import load_probe_set
from visaudit.data.regions import pixel_mask, regions_at
from visaudit.data.words import builtin_words
from visaudit.errors import InputError
from visaudit.models.classifiers import Classifier
from visaudit.models.feature_maps import GRID, FeatureMapReader
from visaudit.models.settings import ModelOptions
from visaudit.store.cache import VectorCache
from visaudit.store.files import Format

POINTS = (np.arange(4) + 0.5) / 4


def on_grid(sample, size=(40, 32)):
    return {name: np.argwhere(mask).tolist() for name, mask in regions_at(sample, size, POINTS, POINTS).items()}


def test_a_broden_pixel_holds_its_concepts_number_in_red_and_green(tmp_path):
    write_images(tmp_path / "images", ["ade20k/a.png", "pascal/b.png"])
    pixels = np.zeros((4, 4, 3), np.uint8)
    pixels[0, 1], pixels[3, 2] = (7, 0, 0), (7, 1, 0)
    Image.fromarray(pixels).save(tmp_path / "images/ade20k/a_object.png")
    (tmp_path / "label.csv").write_text("number,name\n7,wall\n263,sky\n9,street-s\n")
    (tmp_path / "index.csv").write_text(
        "image,object,part,scene\nade20k/a.png,ade20k/a_object.png,,9\npascal/b.png,7,,\n"
    )
    first, second = load_probe_set(tmp_path).samples
    assert (first.label, on_grid(first)) == ("street", {"wall": [[0, 1]], "sky": [[3, 2]]})
    assert len(on_grid(second)["wall"]) == 16 and load_probe_set(tmp_path / "images/pascal").samples == (second,)
    (tmp_path / "label.csv").write_text("number,name\n7,wall\n")
    with pytest.raises(InputError, match=r"line 2: label\.csv has no concept number 263"):
        load_probe_set(tmp_path)


def test_a_coco_object_has_its_outline_or_else_its_box(tmp_path):
    write_images(tmp_path / "val2017", ["a.png"])
    content = {
        "images": [{"id": 1, "file_name": "a.png", "width": 40, "height": 32}],
        "categories": [{"id": 1, "name": "dog"}, {"id": 2, "name": "kite"}],
        "annotations": [
            {"image_id": 1, "category_id": 1, "bbox": [0, 0, 24, 20], "segmentation": [[0, 0, 24, 0, 0, 20]]},
            {"image_id": 1, "category_id": 2, "bbox": [30, 8, 10, 16]},
        ],
    }
    (tmp_path / "annotations").mkdir()
    (tmp_path / "annotations/instances_val2017.json").write_text(json.dumps(content))
    (sample,) = load_probe_set(tmp_path).samples
    assert sample.open().size == (40, 32)
    assert on_grid(sample) == {"dog": [[0, 0], [0, 1], [1, 0]], "kite": [[1, 3], [2, 3]]}


def test_a_table_needs_no_class_and_its_order_does_not_matter(tmp_path):
    write_images(tmp_path, ["a.png", "b.png"])
    (tmp_path / "labels.csv").write_text("file,round,red\na.png,1,0\nb.png,0,1\n")
    (tmp_path / "other.csv").write_text("Red;Filename;Round\nyes;b.png;no\nno;a.png;yes\n")
    found = load_probe_set(tmp_path)
    assert [sample.attributes for sample in found.samples] == [{"round"}, {"red"}]
    assert load_probe_set(tmp_path / "other.csv").samples == found.samples


def test_masks_are_stored_and_a_set_from_before_them_is_still_read(tmp_path):
    plain = noise_set(1)
    masked = replace(plain, samples=(replace(plain.samples[0], masks=(pixel_mask("sky", np.eye(4, dtype=bool)),)),))
    write_image_set(tmp_path / "new.parquet", masked)
    assert read_image_set(tmp_path / "new.parquet").samples == masked.samples
    table, details = Format("image-set", 2).read_table(tmp_path / "new.parquet")
    Format("image-set", 1).write_table(tmp_path / "old.parquet", table.drop_columns("masks"), details)
    assert read_image_set(tmp_path / "old.parquet").samples == plain.samples


def test_a_box_is_found_where_the_model_saw_it_after_a_crop(tmp_path):
    pixels = np.zeros((64, 128, 3), np.uint8)
    pixels[16:32, 64:80] = 255
    Image.fromarray(pixels).save(tmp_path / "a.png")
    sample = Sample("a", tmp_path / "a.png", boxes=(Box("light", 64, 16, 16, 16),))
    network = nn.Sequential(nn.AvgPool2d(16), nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(3, 2))

    def middle(image):
        return torch.tensor(np.array(image.resize((128, 64)).crop((32, 0, 96, 64)))).permute(2, 0, 1) / 255

    model = Classifier((network, middle), ModelOptions())
    mapped = FeatureMapReader(model, sample).read(replace(noise_set(0), samples=(sample,)), VectorCache())
    mask = regions_at(sample, tuple(mapped.sizes[0]), mapped.xs[0], mapped.ys[0])["light"]
    assert mask.any() and (mask == np.kron(mapped.maps[0, 0], np.ones((GRID // 4, GRID // 4)))).all()
    assert mapped.outputs[0] == pytest.approx([1 / 16] * 3)


@pytest.mark.slow
def test_elude_recovers_the_setting_that_a_model_of_generated_scenes_relies_on(scenes, tiny_encoder, monkeypatch):
    """The model reads only how much blue light the ground gives."""
    monkeypatch.setattr("visaudit.studies.concepts.direction_examples.builtin_words", lambda: builtin_words()[:9])
    head = nn.Linear(12, 2)
    head.weight.data, head.bias.data = torch.zeros(2, 12), torch.tensor([0, -15.0])
    head.weight.data[1, [10, 11]] = 10

    def prepare(image):
        return torch.tensor(np.array(image.resize((8, 8)))).permute(2, 0, 1)[:, [0, 1, 7, 7]] / 255

    model = nn.Sequential(nn.AdaptiveAvgPool2d(2), nn.Flatten(), head), prepare
    hidden = ["beach", "city", "grass", "night", "snow"]
    result = visaudit.audit_concepts(
        model,
        scenes / "clean",
        classes=["warm", "cold"],
        analyses=["elude"],
        withhold=hidden,
        encoder=tiny_encoder,
        word_images=20,
    )
    first, pictured = result.tables["elude_directions"].iloc[0], result.tables["elude_images"]
    assert (first["concept"], first["withheld"]) == ("snow", True) and first["auc"] > 0.95
    snowy = {sample.name for sample in load_probe_set(scenes / "clean").samples if "snow" in sample.attributes}
    assert (pictured["file"].isin(snowy) == ((pictured["end"] == "high") == (first["sign"] > 0))).all()
    assert "elude_directions" in result.figures and len(result.tables["elude_words"]) == 10 and result.findings.empty


def test_guessed_preprocessing_is_warned_of(scenes):
    head = nn.Linear(3, 2)
    head.weight.data, head.bias.data = torch.tensor([[1.0, 0, 0], [0, 0, 1]]), torch.tensor([0.55, 0])
    model = nn.Sequential(nn.AdaptiveAvgPool2d(1), nn.Flatten(), head)
    result = visaudit.audit_concepts(model, scenes / "clean", classes=["warm", "cold"], analyses=["fidelity"])
    (warning,) = result.data["warnings"]
    assert "preprocessing" in warning and result.summary.startswith(f"Warning: {warning}\n")
