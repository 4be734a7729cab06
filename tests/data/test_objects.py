"""Boxes in Hugging Face's column of objects, and in torch's detection targets."""

import json

import pytest
import torch
from PIL import Image

from visaudit.data.held import HeldPhotos
from visaudit.data.imageset import Box
from visaudit.data.photos import load_photos
from visaudit.errors import InputError

IMAGES = [Image.new("RGB", (40, 30), (shade, 0, 0)) for shade in (0, 99)]
BOXES = [(Box("dog", 4, 2, 10, 20), Box("cat", 15, 5, 20, 10)), ()]
SIZES, CORNERS = [[4, 2, 10, 20], [15, 5, 20, 10]], [[4, 2, 14, 22], [15, 5, 35, 15]]


def boxes(source):
    return [sample.boxes for sample in load_photos(source)[0].samples]


class Detection(torch.utils.data.Dataset):
    classes = ("background", "cat", "dog")

    def __init__(self, *targets):
        self.targets = targets

    def __len__(self):
        return 2

    def __getitem__(self, row):
        return IMAGES[row], self.targets[row]


def voc(name, corners):
    return {
        "name": name,
        "difficult": "0",
        "bndbox": dict(zip(("xmin", "ymin", "xmax", "ymax"), map(str, corners), strict=True)),
    }


@pytest.mark.parametrize(
    "targets",
    [
        [{"boxes": torch.tensor(CORNERS), "labels": torch.tensor([2, 1])}, {"boxes": torch.zeros(0, 4), "labels": []}],
        [[{"bbox": SIZES[0], "category_id": 2}, {"bbox": SIZES[1], "category_id": 1}], []],
        [{"annotation": {"object": [voc("dog", CORNERS[0]), voc("cat", CORNERS[1])]}}, {"annotation": {}}],
    ],
)
def test_detection_targets_give_their_boxes(targets):
    assert boxes(HeldPhotos(Detection(*targets))) == BOXES
    assert boxes(HeldPhotos(torch.utils.data.Subset(Detection(*targets), [1, 0]))) == BOXES[::-1]


@pytest.mark.parametrize("numbers", [SIZES, CORNERS])
def test_a_hugging_face_dataset_gives_its_boxes_in_either_form(numbers, tmp_path):
    datasets = pytest.importorskip("datasets")
    fields = {"bbox": [datasets.Value("float32")], "category": datasets.ClassLabel(names=["cat", "dog"])}
    features = datasets.Features({"image": datasets.Image(), "objects": datasets.Sequence(fields)})
    objects = [{"bbox": numbers, "category": [1, 0]}, {"bbox": [], "category": []}]
    dataset = datasets.Dataset.from_dict({"image": IMAGES, "objects": objects}, features)
    dataset.to_parquet(tmp_path / "train.parquet")
    assert boxes(HeldPhotos(dataset)) == boxes(tmp_path / "train.parquet") == BOXES


def test_a_folders_metadata_gives_its_boxes(tmp_path):
    def write(numbers):
        objects = [{"bbox": numbers, "categories": ["dog", "cat"]}, {"bbox": [], "categories": []}]
        lines = [json.dumps({"file_name": f"{row}.png", "objects": found}) for row, found in enumerate(objects)]
        (tmp_path / "metadata.jsonl").write_text("\n".join(lines))

    for row, image in enumerate(IMAGES):
        image.save(tmp_path / f"{row}.png")
    write(SIZES)
    assert boxes(tmp_path) == BOXES
    write([[0.5, 0.5, 0.2, 0.2]] * 2)
    with pytest.raises(InputError, match="Give them in pixels"):
        boxes(tmp_path)
