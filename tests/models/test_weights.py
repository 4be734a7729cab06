import numpy as np
import pytest
import safetensors.torch
import timm
import torch
from samples import noise_set

from visaudit.data.labelled import load_labelled_folder
from visaudit.errors import InputError
from visaudit.models.settings import NetworkSettings, Schedule
from visaudit.models.training import build_classifier, train_head
from visaudit.store.cache import VectorCache


def start_from(weights, classes=None):
    settings = NetworkSettings(
        model="timm:test_resnet", pretrained=False, image_size=32, weights=weights and str(weights)
    )
    return build_classifier(settings, classes, seed=0)


@pytest.mark.parametrize("name", ["model.safetensors", "model.pt"])
def test_a_checkpoint_loads_with_any_number_of_classes(tmp_path, name):
    trained = timm.create_model("test_resnet", num_classes=3).eval()
    save = safetensors.torch.save_file if name.endswith("safetensors") else torch.save
    save(trained.state_dict(), tmp_path / name)
    classifier = start_from(tmp_path / name)
    images = torch.rand(2, 3, 32, 32)
    torch.testing.assert_close(classifier.network(images), trained(images))


def test_a_moco_checkpoint_gives_its_query_backbone_and_no_head(tmp_path):
    query, key = (timm.create_model("test_resnet", num_classes=0).eval() for _ in range(2))
    state = {f"module.encoder_q.{name}": tensor for name, tensor in query.state_dict().items()}
    state |= {f"module.encoder_k.{name}": tensor for name, tensor in key.state_dict().items()}
    torch.save({"epoch": 9, "state_dict": state | {"module.encoder_q.fc.0.weight": torch.ones(2)}}, tmp_path / "moco")
    classifier, images = start_from(tmp_path / "moco", classes=2), torch.rand(2, 3, 32, 32)
    assert classifier.head.out_features == 2
    torch.testing.assert_close(classifier.backbone(images), query(images))


def test_another_architecture_is_refused_and_code_is_never_run(tmp_path):
    class Trap:
        def __reduce__(self):
            return (tmp_path / "sprung").touch, ()

    torch.save(timm.create_model("test_vit").state_dict(), tmp_path / "vit.pt")
    with pytest.raises(InputError, match="does not fit timm:test_resnet"):
        start_from(tmp_path / "vit.pt")
    torch.save({"weight": Trap()}, tmp_path / "trap.pt")
    with pytest.raises(InputError, match="not a plain state dict"):
        start_from(tmp_path / "trap.pt")
    assert not (tmp_path / "sprung").exists()


def test_a_deeper_model_of_the_same_family_is_refused(tmp_path):
    torch.save(timm.create_model("test_resnet", layers=[1, 2, 1, 1]).state_dict(), tmp_path / "deeper.pt")
    with pytest.raises(InputError, match=r"has no layer 'layer2\.1"):
        start_from(tmp_path / "deeper.pt")


def test_training_the_head_leaves_the_backbone_alone(scenes):
    classifier = start_from(None, classes=6)
    features, head = classifier.features(noise_set(2), VectorCache()), classifier.linear_head().weight.copy()
    schedule = Schedule(epochs=1, optimiser="sgd", learning_rate=0.1)
    train_head(classifier, load_labelled_folder(scenes / "shortcut"), schedule, "Training")
    assert (classifier.features(noise_set(2), VectorCache()) == features).all()
    assert not np.allclose(classifier.linear_head().weight, head)
