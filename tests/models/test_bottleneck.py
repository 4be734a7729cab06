import numpy as np
import pytest
import timm
import torch
from samples import noise_set
from torch import nn

from visaudit.errors import InputError
from visaudit.models.backbone_stages import stage_features
from visaudit.models.bottleneck import Bottleneck, Heads, load_bottleneck, save_bottleneck
from visaudit.models.bottleneck_training import Trainer, validation_rows
from visaudit.models.classifiers import untrained_classifier
from visaudit.models.settings import HeadSettings, Schedule
from visaudit.models.training import Inputs, fit, predict, seed_torch
from visaudit.store.cache import VectorCache
from visaudit.store.files import Format


@pytest.mark.parametrize(
    ("name", "indices"),
    [
        ("resnet10t", 4),
        ("test_convnext", 4),
        ("test_efficientnet", 4),
        ("test_vit", [1, 2, 4, 5]),
        ("deit_tiny_distilled_patch16_224", [2, 5, 8, 11]),
        ("mambaout_femto", 4),
    ],
)
def test_one_pass_gives_the_pooled_stages_that_timm_itself_reports(name, indices):
    classifier, images, passes = (
        untrained_classifier(f"timm:{name}", 3, 64),
        noise_set(2),
        [],
    )
    classifier.backbone.register_forward_hook(lambda _, inputs, __: passes.append(len(inputs[0])))
    depths = stage_features(classifier, images, VectorCache())
    assert passes.count(2) == 1
    batch = Inputs.of_images(images, classifier.preprocessing).batch(torch.arange(2), torch.device("cpu"), flip=False)
    with torch.no_grad():
        maps = classifier.backbone.forward_intermediates(batch, indices=indices, intermediates_only=True)
        np.testing.assert_allclose(depths.final, classifier.backbone(batch), atol=1e-5)
    for stage, expected in zip(depths.stages, maps, strict=True):
        np.testing.assert_allclose(stage, expected.mean((2, 3)), atol=1e-5)


def test_a_backbone_without_a_head_gets_one():
    assert timm.get_pretrained_cfg("vit_small_patch14_dinov2").num_classes == 0
    classifier = untrained_classifier("timm:vit_small_patch14_dinov2", 3, 28)
    assert classifier.network(torch.zeros(2, 3, 28, 28)).shape == (2, 3)


@pytest.mark.parametrize(("optimiser", "precision"), [("adamw", "auto"), ("sgd", "bfloat16"), ("adamw", "float16")])
def test_an_interrupted_training_resumes_to_the_same_weights(tmp_path, optimiser, precision):
    schedule = Schedule(
        epochs=4, optimiser=optimiser, learning_rate=0.01, batch_size=4, decay="cosine", precision=precision
    )
    inputs = Inputs.of_images(noise_set(10), untrained_classifier("timm:test_resnet", 2, 32).preprocessing)
    types = set()

    def train(state_file, stop_at=None):
        def after_epoch(epoch):
            if epoch == stop_at:
                raise KeyboardInterrupt
            return {}

        seed_torch(0)
        layers = [nn.Conv2d(3, 4, 3, 8), nn.BatchNorm2d(4), nn.Flatten(), nn.Dropout(0.5), nn.Linear(64, 2)]
        network, loss = nn.Sequential(*layers), nn.functional.cross_entropy
        network.register_forward_hook(lambda _, __, output: types.add(str(output.dtype)))
        history = fit(
            network, inputs, torch.arange(10) % 2, loss, schedule, "", state_file=state_file, after_epoch=after_epoch
        )
        return history, [tensor.tolist() for tensor in network.state_dict().values()]

    with pytest.raises(KeyboardInterrupt):
        train(tmp_path / "state", stop_at=3)
    assert train(tmp_path / "state", stop_at=2) == train(None)  # Epoch 2 is not repeated, so it does not stop.
    assert types == {f"torch.{precision.replace('auto', 'float32')}"}


def test_validation_takes_its_share_of_each_class_and_never_a_whole_class():
    labels = np.array([0] * 30 + [1] * 10 + [2])
    assert np.bincount(labels[validation_rows(labels, 0.1)], minlength=3).tolist() == [3, 1, 0]
    assert np.bincount(labels[validation_rows(labels, 0.5)], minlength=3).tolist() == [15, 5, 0]
    assert not validation_rows(labels, 0).any()


def trained(variant, labels_from=(0, 1, 2)):
    """Three bits are in the features, and the first two are the concepts."""
    rng = np.random.default_rng(0)
    bits = rng.random((400, 3)) < 0.5
    inputs = Inputs(torch.tensor(bits @ rng.standard_normal((3, 12)) + 0.1 * rng.standard_normal((400, 12))).float())
    labels = bits[:, labels_from] @ [1, 2, 4]
    schedule = Schedule(epochs=25, optimiser="adamw", learning_rate=0.03, batch_size=64)
    trainer = Trainer(
        inputs,
        bits[:, :2],
        labels,
        HeadSettings(head_width=8, validation_share=0, schedule=schedule, label_schedule=schedule),
    )
    seed_torch(0)
    heads = Heads(12, 2, 8, variant, width=8, side=4)
    trainer.concept_phase(nn.Identity(), heads)
    before = predict(heads, inputs)
    trainer.label_phase(nn.Identity(), heads)
    assert torch.equal(before, predict(heads, inputs))
    label_inputs = heads.label_inputs(before)
    return label_inputs.numpy(), (heads.label_head(label_inputs).argmax(1).numpy() == labels).mean(), bits[:, :2]


@pytest.mark.parametrize("variant", ["sequential", "independent", "hard"])
def test_concepts_that_never_saw_the_label_pass_on_nothing_else(variant):
    label_inputs, accuracy, concepts = trained(variant)
    assert ((label_inputs > 0.5) == concepts).all() and 0.4 < accuracy < 0.62
    assert np.isin(label_inputs, (0, 1)).all() == (variant == "hard")
    np.testing.assert_array_equal(label_inputs, trained(variant, labels_from=(2, 2, 0))[0])


def test_joint_training_bends_the_concepts_to_the_label_and_a_side_channel_bypasses_them():
    assert np.abs(trained("joint")[0] - trained("joint", labels_from=(2, 2, 0))[0]).mean() > 0.1
    assert trained("hybrid")[1] > 0.95


@pytest.fixture
def saved(tmp_path):
    base = untrained_classifier("timm:test_resnet", 3, 32)
    model = Bottleneck(base, Heads(base.head.in_features, 2, 3, "sequential", 4, 0), ("a", "b"), ("x", "y", "z"))
    save_bottleneck(tmp_path / "model.safetensors", model)
    return tmp_path / "model.safetensors", *Format("bottleneck", 2).read_arrays(tmp_path / "model.safetensors")


def test_a_first_version_checkpoint_still_loads(saved):
    path, arrays, _ = saved
    assert {name.split(".")[0] for name in arrays} == {"base", "concept_heads", "label_head"}
    Format("bottleneck").write_arrays(
        path, arrays, {"model": "timm:test_resnet", "image_size": 32, "concepts": ["a", "b"]}
    )
    heads = load_bottleneck(path).heads
    assert (heads.variant, heads.label_head.weight.tolist()) == ("sequential", arrays["label_head.weight"].tolist())


@pytest.mark.parametrize(
    ("details", "arrays", "message"),
    [
        ({"model": "timm:test_convnext"}, {}, "does not fit timm:test_convnext"),
        ({"concepts": ["a"]}, {}, "it has no 'concept_heads"),
        ({"variant": "soft"}, {}, "not a whole bottleneck"),
        ({}, {"label_head.bias": np.full(3, np.nan, np.float32)}, "NaN in 'label_head.bias'"),
    ],
)
def test_a_checkpoint_that_does_not_fit_is_refused(saved, details, arrays, message):
    Format("bottleneck", 2).write_arrays(saved[0], saved[1] | arrays, saved[2] | details)
    with pytest.raises(InputError, match=message):
        load_bottleneck(saved[0])
