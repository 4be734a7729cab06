import enum
import functools
import zipfile
from argparse import Namespace
from collections import UserDict, defaultdict, deque
from copy import deepcopy
from pathlib import Path
from urllib.error import HTTPError, URLError

import numpy as np
import pytest
import timm
import torch
import torchvision
from loaded_models import load, run, stacked
from omegaconf import OmegaConf
from torch import nn

from visaudit.errors import InputError
from visaudit.models.loading import loading

SPEC = "timm:test_resnet"


def trained(seed=0, **options):
    torch.manual_seed(seed)
    return timm.create_model("test_resnet", **{"num_classes": 3} | options).eval()


def prefixed(module, prefix):
    return module.state_dict(prefix=prefix)


@pytest.fixture
def saved(tmp_path):
    def load_saved(content, spec=SPEC, **options):
        torch.save(content, tmp_path / "model.ckpt")
        return load(spec, weights=tmp_path / "model.ckpt", **{"image_size": 32} | options)

    return load_saved


def assert_same(loaded, network):
    torch.testing.assert_close(run(loaded), network.eval()(stacked(loaded.prepare)))


@pytest.mark.parametrize("archive", [True, False])
def test_whatever_a_training_script_saved_beside_the_weights_is_passed_over(tmp_path, archive):
    network = trained()
    optimiser = torch.optim.Adam(network.parameters())
    extras = {
        "loss": nn.CrossEntropyLoss(torch.ones(3)) if archive else nn.functional.cross_entropy,
        "config": OmegaConf.create({"rate": 0.1, "sizes": [1, {"a": 2}]}),
        "args": Namespace(out=Path("runs"), mode=enum.FlagBoundary.KEEP, device=torch.device("cpu")),
        "history": defaultdict(list, loss=deque([np.float32(0.5)], maxlen=3)),
        "random": (np.random.default_rng(0), np.arange(3), UserDict(a=1), {1}, b"x", range(2)),
        "objects": [optimiser, functools.partial(int, base=2), torchvision.transforms.Compose([])],
        "subclass": torchvision.tv_tensors.Mask(torch.ones(2, 2)),
    }
    state = prefixed(network, "model.") | {"criterion.weight": torch.ones(3)}
    torch.save({"state_dict": state, **extras}, tmp_path / "last.ckpt", _use_new_zipfile_serialization=archive)
    before = torch.serialization.get_safe_globals()
    loaded = load(SPEC, weights=tmp_path / "last.ckpt", image_size=32)
    assert_same(loaded, network)
    assert (loaded.weights_text, loaded.warnings) == ("", ())
    assert set(torch.serialization.get_safe_globals()) == set(before)


def test_a_scalar_from_numpy_1_is_passed_over(tmp_path):
    path = tmp_path / "old.pth"
    torch.save({"model": trained().state_dict(), "best": np.float64(1)}, path, _use_new_zipfile_serialization=False)
    assert b"numpy._core" in path.read_bytes()
    path.write_bytes(path.read_bytes().replace(b"numpy._core", b"numpy.core"))
    assert_same(load(SPEC, weights=path, image_size=32), trained())


def test_a_call_beside_the_weights_is_not_made(tmp_path, saved):
    class Trap:
        def __reduce__(self):
            return (tmp_path / "sprung").touch, ()

    assert_same(saved({"state_dict": trained().state_dict(), "callback": Trap()}), trained())
    assert not (tmp_path / "sprung").exists()


@pytest.mark.parametrize(
    "layout",
    [
        lambda raw, mean: {"state_dict": raw.state_dict(), "state_dict_ema": prefixed(mean, "module.")},
        lambda raw, mean: {"state_dict": prefixed(raw, "model.") | prefixed(mean, "model_ema.module.")},
        lambda raw, mean: prefixed(raw, "") | prefixed(mean, "ema."),
        lambda raw, mean: {"model": raw.state_dict(), "swa": torch.optim.swa_utils.AveragedModel(mean).state_dict()},
        lambda raw, mean: {"state_dict": prefixed(mean, "net."), "current_model_state": prefixed(raw, "net.")},
    ],
)
def test_averaged_weights_are_taken_unless_the_raw_ones_are_asked_for(saved, layout):
    raw, averaged = trained(0), trained(1)
    for entry, network, words in ((None, averaged, "the averaged"), ("raw", raw, "the raw")):
        loaded = saved(layout(raw, averaged), weights_entry=entry)
        assert_same(loaded, network)
        assert loaded.weights_text.startswith(words) and not loaded.warnings


def test_the_user_chooses_between_sets_that_are_equally_likely(saved):
    content = {"student": trained(0).state_dict(), "teacher": trained(1).state_dict()}
    with pytest.raises(InputError, match=r"'student', 'teacher'\. Choose one with --weights-entry"):
        saved(content)
    with pytest.raises(InputError, match="has no 'averaged' weights"):
        saved(content, weights_entry="averaged")
    assert_same(saved(content, weights_entry="teacher"), trained(1))


def test_averages_that_cannot_be_read_are_mentioned(saved):
    content = {"model": trained().state_dict(), "ema": {"shadow_params": list(trained(1).parameters())}}
    assert saved(content).weights_text == "the raw weights in 'model', not 'ema'"


@pytest.mark.parametrize(
    ("body", "head"),
    [
        ("backbone.", "head."),
        ("model.encoder.", "model.classifier."),
        ("module.backbone.", "module.head.fc."),
        ("0.", "1."),
    ],
)
def test_a_head_beside_its_backbone_is_put_in_place(saved, body, head):
    backbone = trained(num_classes=0)
    layer = nn.Linear(backbone.num_features, 4)
    assert_same(saved(prefixed(backbone, body) | prefixed(layer, head)), nn.Sequential(backbone, layer))


def test_a_resnet_whose_layers_were_numbered_loads(saved):
    network = trained()
    backbone = nn.Sequential(*list(network.children())[:-1])
    assert_same(saved(prefixed(backbone, "features.") | prefixed(network.fc, "classifier.")), network)


def test_heads_that_weights_do_not_describe_are_refused(saved):
    network = trained(num_classes=1000)
    width = network.num_features
    with pytest.raises(InputError, match=r"a second head, 'head'.*factory"):
        saved(prefixed(network, "backbone.") | prefixed(nn.Linear(width, 3), "head."))
    for layers in ([nn.Linear(width, 8), nn.ReLU(), nn.Linear(8, 3)], [nn.BatchNorm1d(width), nn.Linear(width, 3)]):
        network.fc = nn.Sequential(*layers)
        with pytest.raises(InputError, match=r"its head has several layers.*factory"):
            saved(network.state_dict())


def test_weights_that_find_no_place_are_named(saved):
    (warning,) = saved(prefixed(trained(), "model.") | {"temperature": torch.ones(1)}).warnings
    assert "'temperature'" in warning


def test_a_sigmoid_that_may_follow_the_head_gets_a_warning(saved):
    network = trained()
    sigmoid, dropout = deepcopy(network), deepcopy(network)
    sigmoid.fc, dropout.fc = nn.Sequential(network.fc, nn.Sigmoid()), nn.Sequential(nn.Dropout(), network.fc)
    for state in (sigmoid.state_dict(), dict(sigmoid.state_dict()), nn.Sequential(network, nn.Sigmoid()).state_dict()):
        assert "--activation sigmoid" in saved(state).warnings[0]
    assert not saved(sigmoid.state_dict(), activation="sigmoid").warnings
    assert not saved(dropout.state_dict()).warnings


def test_weights_for_one_channel_get_grey_photos(saved):
    network = trained(in_chans=1)
    loaded = saved(network.state_dict())
    assert_same(loaded, network)
    assert loaded.preprocessing_text.startswith("greyscale, 32 px")
    with pytest.raises(InputError, match="takes one channel"):
        saved(network.state_dict(), channels="bgr")


def test_googlenet_rescales_its_input_as_the_pretrained_one_does(saved):
    network = torchvision.models.googlenet(num_classes=3, transform_input=True, aux_logits=False, init_weights=False)
    loaded = saved(network.state_dict(), "torchvision:googlenet")
    assert_same(loaded, network)
    assert loaded.network.transform_input and "transform_input" in loaded.warnings[0]


def test_a_transformer_of_another_size_asks_for_that_size(saved):
    with pytest.raises(InputError, match="Give the --image-size"):
        saved(timm.create_model("test_vit", img_size=64).state_dict(), "timm:test_vit")


def write_zip(path):
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("model.pt", "")


def write_half(path):
    torch.save(nn.Linear(9, 9).state_dict(), path)
    path.write_bytes(path.read_bytes()[:900])


@pytest.mark.parametrize(
    ("write", "message"),
    [
        (lambda path: torch.save(nn.Linear(2, 2), path), r"a whole pickled model.*factory"),
        (lambda path: torch.save({"model": trained().half(), "epoch": -1}, path), r"a whole pickled model.*factory"),
        (lambda path: torch.jit.trace(nn.ReLU(), torch.ones(1)).save(path), r"TorchScript.*factory"),
        (lambda path: torch.export.save(torch.export.export(nn.ReLU(), (torch.ones(1),)), path), r"exported.*factory"),
        (lambda path: torch.save({"a": torch.ones(1)}, path, pickle_protocol=4), "pickle protocol 4"),
        (lambda path: path.write_text("version https://git-lfs.github.com/spec/v1"), "git lfs pull"),
        (lambda path: torch.save(nn.ReLU(), path, _use_new_zipfile_serialization=False), r"pickled module.*factory"),
        (write_zip, "Unpack it"),
        (write_half, "cut short"),
    ],
)
def test_a_file_that_is_not_weights_is_refused_as_what_it_is(tmp_path, write, message):
    write(path := tmp_path / "model.pt2")
    with pytest.raises(InputError, match=message):
        load(SPEC, weights=path)
    with pytest.raises(InputError, match=message):
        load(path)


@pytest.mark.parametrize("spec", ["timm:resnet_18", "torchvision:resnet_18", "hf:./absent"])
def test_a_wrong_name_is_not_blamed_on_the_connection(spec):
    with pytest.raises(InputError) as refusal:
        load(spec)
    assert "connection" not in str(refusal.value)


@pytest.mark.parametrize(
    ("cause", "advice"), [(HTTPError("", 404, "", {}, None), "status 404"), (URLError("no route"), "your connection")]
)
def test_a_servers_refusal_is_told_from_a_failure_to_reach_it(cause, advice):
    with pytest.raises(InputError, match=advice), loading("hf:a/b"):
        raise OSError("could not connect") from cause
