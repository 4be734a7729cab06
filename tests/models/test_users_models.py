from argparse import Namespace

import numpy as np
import pytest
import timm
import torch
import torchvision
import transformers
from samples import noise_set
from tiny_models import TOWER
from torch import nn
from torchvision.transforms import v2

from visaudit.errors import InputError
from visaudit.models.classifiers import Classifier
from visaudit.models.settings import ModelOptions
from visaudit.store.cache import VectorCache

PHOTOS = noise_set(3)
PREPARE = v2.Compose([v2.Resize((8, 8)), v2.ToImage(), v2.ToDtype(torch.float32, scale=True)])


def probabilities(model):
    return model.probabilities(model.logits(model.features(PHOTOS, VectorCache())))


def batch(prepare):
    return torch.stack([prepare(sample.open()) for sample in PHOTOS.samples])


@pytest.mark.parametrize(
    ("spec", "head"),
    [
        ("timm:test_resnet", "fc"),
        ("timm:test_vit", "head"),
        ("timm:deit_tiny_distilled_patch16_224", None),
        ("torchvision:mobilenet_v3_small", "classifier.3"),
        ("torchvision:squeezenet1_1", None),
    ],
)
def test_a_fine_tuned_library_model_keeps_its_probabilities(tmp_path, spec, head):
    library, name = spec.split(":")
    if library == "timm":
        trained = timm.create_model(name, num_classes=3).eval()
        prepare = timm.data.create_transform(**timm.data.resolve_model_data_config(trained))
    else:
        trained = torchvision.models.get_model(name, num_classes=3).eval()
        prepare = torchvision.models.get_model_weights(name).DEFAULT.transforms()
    torch.save({"epoch": 3, "model_state_dict": nn.DataParallel(trained).state_dict()}, tmp_path / "mine.pt")
    model = Classifier(spec, ModelOptions(weights=tmp_path / "mine.pt"))
    assert (model.head_name, len(model.aliases)) == (head, 3)
    np.testing.assert_allclose(probabilities(model), trained(batch(prepare)).softmax(1).detach(), atol=1e-4)


def test_a_hub_model_brings_its_names_and_processor_and_takes_overrides(tmp_path):
    config = transformers.ViTConfig(**TOWER, image_size=32, patch_size=8, id2label={0: "dog, hound", 1: "cat"})
    network = transformers.ViTForImageClassification(config).eval()
    network.save_pretrained(tmp_path)
    transformers.ViTImageProcessor(size={"height": 32, "width": 32}).save_pretrained(tmp_path)
    for options, size, mean in ((ModelOptions(), 32, 0.5), (ModelOptions(image_size=48, mean=[0.1]), 48, 0.1)):
        model = Classifier(f"hf:{tmp_path}", options)
        processor = transformers.ViTImageProcessor(size={"height": size, "width": size}, image_mean=[mean] * 3)
        pixels = processor([sample.open() for sample in PHOTOS.samples], return_tensors="pt")["pixel_values"]
        expected = network(pixels, interpolate_pos_encoding=True).logits.softmax(1).detach()
        np.testing.assert_allclose(probabilities(model), expected, atol=1e-5)
    assert (model.head_name, model.aliases[0]) == ("classifier", ("dog, hound", "dog", "hound"))


@pytest.mark.parametrize(
    ("outputs", "ending", "head", "expected"),
    [
        (3, [], "1", lambda z: z.softmax(1)),
        (3, [nn.Softmax(1)], "1", lambda z: z.softmax(1)),
        (3, [nn.LogSoftmax(1)], "1", lambda z: z.softmax(1)),
        (3, [nn.Sigmoid()], "1", lambda z: z.sigmoid()),
        (1, [], "1", lambda z: torch.cat([-z, z], 1).sigmoid()),
        (1, [nn.Sigmoid()], "1", lambda z: torch.cat([-z, z], 1).sigmoid()),
        (3, [nn.Tanh(), nn.Sigmoid()], None, lambda z: z.tanh().sigmoid()),
        (3, [nn.Tanh()], None, lambda z: z.tanh().softmax(1)),
        (3, [nn.Tanh(), nn.Softmax(1)], None, lambda z: z.tanh().softmax(1)),
    ],
)
def test_the_head_is_found_behind_the_usual_endings_only(outputs, ending, head, expected):
    torch.manual_seed(0)
    network = nn.Sequential(nn.Flatten(), nn.Linear(192, outputs), *ending)
    nn.init.normal_(network[1].weight, std=0.2)
    model = Classifier((network, PREPARE), ModelOptions())
    assert model.head_name == head and network.training
    np.testing.assert_allclose(probabilities(model), expected(network[:2](batch(PREPARE))).detach(), atol=1e-5)


def test_a_greyscale_model_with_two_outputs_loads_from_a_training_scripts_checkpoint(tmp_path):
    class Net(nn.Module):
        def __init__(self, classes):
            super().__init__()
            self.out, self.body = nn.Linear(4, classes), nn.Conv2d(1, 4, 3)

        def forward(self, images):
            features = self.body(images).mean((2, 3))
            return features, self.out(input=features)

    trained = Net(7)
    state = nn.ModuleDict({"feature_extractor": trained}).state_dict()
    torch.save({"state_dict": state, "args": Namespace(rate=0.1), "best": np.float64(0.9)}, tmp_path / "last.ckpt")
    model = Classifier(Net(2), ModelOptions(weights=tmp_path / "last.ckpt"))
    assert model.head_name == "out"
    np.testing.assert_allclose(
        probabilities(model), trained(batch(model.runner().model.prepare))[1].softmax(1).detach(), atol=1e-5
    )


def test_a_head_that_was_given_dropout_loads(tmp_path):
    trained = timm.create_model("test_resnet")
    trained.fc = nn.Sequential(nn.Dropout(), nn.Linear(trained.num_features, 4))
    torch.save(trained.state_dict(), tmp_path / "mine.pt")
    model = Classifier("timm:test_resnet", ModelOptions(weights=tmp_path / "mine.pt"))
    np.testing.assert_array_equal(model.linear_head().weight, trained.fc[1].weight.detach())


def test_editing_a_factory_never_meets_stale_results(tmp_path):
    code = """
import torch
from helper_beside_the_factory import CHANNELS
class Net(torch.nn.Module):
    def forward(self, x):
        return x[:, CHANNELS].mean((2, 3)) * {}
def make():
    return Net()
"""
    (tmp_path / "helper_beside_the_factory.py").write_text("CHANNELS = [0, 2]")
    found = []
    for scale in (5, 5.001):
        (tmp_path / "mine.py").write_text(code.format(scale))
        model = Classifier(f"{tmp_path}/mine.py:make", ModelOptions(image_size=16))
        found.append(probabilities(model))
    assert model.warnings and (found[0] != found[1]).all()


@pytest.mark.parametrize(
    ("model", "message"),
    [
        ("resnet18", "Write timm:NAME"),
        ("best.pth", "--weights best.pth"),
        ("absent.py:make", "there is no file 'absent.py'"),
        ({"a": 1}, "is a dict"),
        (nn.Conv2d(3, 2, 1), "does not return a row of class scores"),
        (nn.Sequential(nn.Flatten(), nn.Linear(5, 2)), "cannot run on images of 224 × 224"),
        ((nn.Flatten(), str), "one fixed size"),
    ],
)
def test_what_is_not_a_classifier_is_named(model, message):
    with pytest.raises(InputError, match=message):
        Classifier(model, ModelOptions())
