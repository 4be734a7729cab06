import numpy as np
import pytest
import timm
import torch
import torchvision
from samples import noise_set

from visaudit.data.labelled import load_labelled_folder
from visaudit.device import choose_device
from visaudit.errors import InputError
from visaudit.models.classifiers import Classifier, load_classifier, save_classifier, untrained_classifier
from visaudit.models.settings import Schedule
from visaudit.models.training import fine_tune, seed_torch
from visaudit.store.cache import VectorCache

SCHEDULE = Schedule(epochs=8, optimiser="adamw", learning_rate=0.005, batch_size=16, decay="cosine")


def small(classes=6, seed=0):
    seed_torch(seed)
    return untrained_classifier("timm:test_resnet", classes, 32)


@pytest.mark.parametrize(
    "spec",
    ["timm:resnet18", "timm:test_convnext", "timm:test_vit", "torchvision:resnet18", "torchvision:mobilenet_v3_small"],
)
def test_features_and_head_give_the_same_logits_as_the_library(spec):
    library, name = spec.split(":")
    seed_torch(0)
    if library == "timm":
        whole = timm.create_model(name)
        transform = timm.data.create_transform(**timm.data.resolve_model_data_config(whole))
    else:
        whole = torchvision.models.get_model(name)
        transform = torchvision.models.get_model_weights(name).DEFAULT.transforms()
    seed_torch(0)
    classifier, images = Classifier.for_training(spec, pretrained=False), noise_set(2)
    with torch.no_grad():
        expected = whole.eval()(torch.stack([transform(sample.open()) for sample in images.samples])).numpy()
    logits = classifier.linear_head()(classifier.features(images, VectorCache()))
    np.testing.assert_allclose(logits, expected, atol=1e-3 * np.abs(expected).max())


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ("torchvision:squeezenet1_1", "does not end in a single linear layer"),
        ("resnet18", "Write it as timm:NAME or torchvision:NAME"),
        ("timm:resnet_18", "cannot load the model timm:resnet_18"),
    ],
)
def test_unusable_models_are_named(spec, message):
    with pytest.raises(InputError, match=message):
        Classifier.for_training(spec, pretrained=False)


def test_the_cache_follows_content_weights_and_preprocessing():
    classifier, cache, passes = small(), VectorCache(), []
    classifier.backbone.register_forward_hook(lambda _, inputs, __: passes.append(len(inputs[0])))
    first = classifier.features(noise_set(3), cache)
    assert (classifier.features(noise_set(5), cache)[:3] == first).all()
    assert passes == [3, 2]

    resized = untrained_classifier("timm:test_resnet", 6, 48)
    resized.network.load_state_dict(classifier.network.state_dict())
    for other in (small(seed=1), resized):
        assert not np.allclose(other.features(noise_set(3), cache), first)


@pytest.mark.slow
def test_fine_tuning_learns_repeats_and_survives_saving(scenes, tmp_path):
    images = load_labelled_folder(scenes / "shortcut")
    for name in ("first", "second"):
        classifier = small()
        fine_tune(classifier, images.where(images.train_mask()), SCHEDULE, "Training")
        save_classifier(tmp_path / name, classifier, images.class_names)
    assert (tmp_path / "first").read_bytes() == (tmp_path / "second").read_bytes()

    loaded = load_classifier(tmp_path / "first")
    test = images.where(~images.train_mask())
    predicted = np.array(loaded.class_names)[loaded.logits(loaded.features(test, VectorCache())).argmax(axis=1)]
    assert np.mean((predicted == "car") == [sample.label == "car" for sample in test.samples]) > 0.95


@pytest.mark.parametrize(("cuda", "mps", "device"), [(True, True, "cuda"), (False, True, "mps"), (False, False, "cpu")])
def test_the_best_device_is_chosen(monkeypatch, cuda, mps, device):
    monkeypatch.delenv("VISAUDIT_DEVICE")
    monkeypatch.setattr(torch.cuda, "is_available", lambda: cuda)
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: mps)
    assert choose_device().type == device
