import re

import numpy as np
import pytest
import torch
import torchvision
from loaded_models import PHOTOS, load
from PIL import Image
from tiny_models import save_detector
from torch import nn
from torchvision import transforms
from torchvision.ops import masks_to_boxes

from visaudit.errors import InputError

BOX = (70, 30, 120, 90)


def scene():
    photo = Image.new("RGB", (200, 120))
    photo.paste("white", BOX)
    return photo


def bright_box(pixels):
    boxes = masks_to_boxes(pixels[:1] > 0.5) + torch.tensor([0, 0, 1, 1])
    return {"boxes": boxes, "labels": torch.tensor([1]), "scores": torch.tensor([0.9])}


class BrightBox(nn.Module):
    def forward(self, images):
        return [bright_box(pixels) for pixels in images]


def bright_boxes(photos):
    return [{key: value.tolist() for key, value in bright_box(transforms.ToTensor()(p)).items()} for p in photos]


CROPPING = transforms.Compose([transforms.Resize(240), transforms.CenterCrop(220), transforms.ToTensor()])


@pytest.mark.parametrize(
    ("model", "options"),
    [
        (BrightBox(), {}),
        (BrightBox(), {"image_size": (300, 100)}),
        (BrightBox(), {"image_size": 400, "resize": "pad"}),
        ((BrightBox(), CROPPING), {}),
        (bright_boxes, {}),
        (bright_boxes, {"image_size": 400, "resize": "pad"}),
    ],
)
def test_a_users_detector_gives_boxes_in_the_photos_own_pixels(model, options):
    loaded = load(model, **options)
    (found,) = loaded.detect([scene()])
    np.testing.assert_allclose(found["boxes"], [BOX], atol=0.6)
    assert found["labels"].tolist() == [1] and not loaded.warnings


def test_detections_that_break_the_convention_are_refused():
    with pytest.raises(InputError, match="a width and a height"):
        load(lambda photos: [{"boxes": [[40, 40, 9, 9]], "labels": [1], "scores": [0.5]}])
    with pytest.raises(InputError, match="--activation cannot apply"):
        load(BrightBox(), activation="sigmoid")
    nothing = load(lambda photos: [{"boxes": [], "labels": [], "scores": []}])
    assert nothing.detect([scene()])[0]["boxes"].shape == (0, 4)


def test_a_hub_detector_matches_its_library(tmp_path):
    network, processor = save_detector("Detr", tmp_path)
    loaded = load(f"hf:{tmp_path}")
    with torch.no_grad():
        output = network(**processor(PHOTOS[0], return_tensors="pt"))
    (expected,) = processor.post_process_object_detection(output, 0.05, [(60, 90)])
    assert len(expected["boxes"]) and loaded.class_names == ("cat", "dog")
    torch.testing.assert_close(loaded.detect(PHOTOS)[0], expected)


@pytest.mark.parametrize("name", ["ssdlite320_mobilenet_v3_large", "fasterrcnn_mobilenet_v3_large_320_fpn"])
def test_a_fine_tuned_torchvision_detector_matches_its_library(tmp_path, name):
    torch.manual_seed(0)
    network = torchvision.models.get_model(name, num_classes=3, weights_backbone=None).eval()
    # Under the names that torchvision's downloads have, which its own loader takes too.
    old = r"(?<=_blocks\.\d)\.0|(?<=rpn\.head\.conv)\.0\.0"
    network.load_state_dict(state := {re.sub(old, "", key): value for key, value in network.state_dict().items()})
    torch.save({"model": state}, tmp_path / "mine.pth")
    loaded = load(f"torchvision:{name}", weights=tmp_path / "mine.pth")
    with torch.no_grad():
        expected = network([transforms.ToTensor()(PHOTOS[0])])
    assert len(expected[0]["boxes"]) and loaded.class_names == ()
    torch.testing.assert_close(loaded.detect(PHOTOS[:1]), expected)
