import numpy as np
import pytest
import timm
import torch
from loaded_models import PHOTOS, load, run, stacked
from PIL import Image, ImageOps
from torch import nn
from torchvision import transforms

from visaudit.errors import InputError

PLAIN = {"mean": [0], "std": [1]}


def test_the_words_in_the_caches_keys_stay_as_released():
    loaded = load(nn.Conv2d(3, 1, 1))
    statistics = "224 px, the central 88%; mean 0.485, 0.456, 0.406; standard deviation 0.229, 0.224, 0.225"
    assert loaded.preprocessing_text == statistics
    assert load(nn.Conv2d(1, 1, 1)).preprocessing_text == f"greyscale, {statistics}"
    assert repr(loaded.preprocessing) == (
        "Preprocessing(size=224, crop_share=0.875, interpolation='bilinear', mean=(0.485, 0.456, 0.406), "
        "std=(0.229, 0.224, 0.225))"
    )


@pytest.mark.parametrize("mode", ["center", "squash"])
def test_an_oblong_input_is_cut_as_timm_cuts_it(mode):
    network = timm.create_model("test_resnet", pretrained_cfg_overlay={"crop_mode": mode})
    config = timm.data.resolve_model_data_config(network) | {"input_size": (3, 32, 48)}
    loaded = load(network, image_size=(32, 48))
    torch.testing.assert_close(stacked(loaded.prepare), stacked(timm.data.create_transform(**config)))
    assert loaded.preprocessing_text.startswith("32 px high and 48 px wide") and not loaded.warnings


def test_a_transformer_is_built_for_an_oblong_input():
    assert run(load("timm:test_vit", image_size=(32, 64))).shape == (3, 1000)


@pytest.mark.parametrize(
    ("resize", "expected", "words"),
    [
        ("stretch", lambda photo: photo.resize((30, 40), Image.BILINEAR), "stretched"),
        ("pad", lambda photo: ImageOps.pad(photo, (30, 40), Image.BILINEAR), "padded with black"),
    ],
)
def test_the_whole_photo_is_stretched_or_padded(resize, expected, words):
    loaded = load(nn.Conv2d(3, 1, 1), image_size=(40, 30), resize=resize, **PLAIN)
    torch.testing.assert_close(loaded.prepare(PHOTOS[0]), transforms.ToTensor()(expected(PHOTOS[0])))
    assert words in loaded.preprocessing_text


def test_the_mean_follows_the_order_of_the_channels():
    rgb = load(nn.Conv2d(3, 1, 1), **PLAIN).prepare(PHOTOS[0])
    loaded = load(nn.Conv2d(3, 1, 1), channels="bgr", mean=[0.1, 0.2, 0.3], std=[1])
    torch.testing.assert_close(loaded.prepare(PHOTOS[0]), rgb.flip(0) - torch.tensor([0.1, 0.2, 0.3])[:, None, None])
    assert loaded.preprocessing_text.startswith("BGR, ")


@pytest.mark.parametrize(("network", "count"), [(nn.Conv2d(3, 1, 1), 3), (nn.Conv2d(1, 1, 1), 1), (nn.Flatten(), 1)])
def test_grey_fills_as_many_channels_as_the_model_takes(network, count):
    loaded = load(network, channels="grey", image_size=64, resize="stretch", **PLAIN)
    torch.testing.assert_close(
        loaded.prepare(PHOTOS[2]), transforms.ToTensor()(PHOTOS[2].convert("L")).repeat(count, 1, 1)
    )


def test_the_channels_change_before_a_users_own_preprocessing():
    loaded = load((nn.Flatten(), np.array), channels="bgr")
    np.testing.assert_array_equal(loaded.prepare(PHOTOS[0]), np.array(PHOTOS[0])[..., ::-1])
    assert loaded.preprocessing_text == "BGR, its own"


def test_an_entry_without_weights_is_refused():
    with pytest.raises(InputError, match="--weights-entry cannot apply"):
        load("timm:test_resnet", weights_entry="raw")
