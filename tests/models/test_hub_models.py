import json

import pytest
import safetensors.torch
import torch
import transformers
from loaded_models import load, run, stacked
from PIL import Image, ImageOps
from tiny_models import TOWER
from torch import nn

from visaudit.errors import InputError

SQUARE = {"height": 32, "width": 32}


def save_vit(folder, processor=True, kind=transformers.ViTForImageClassification, **changes):
    torch.manual_seed(0)
    network = kind(transformers.ViTConfig(**TOWER, image_size=32, patch_size=8, initializer_range=0.2, **changes))
    network.save_pretrained(folder)
    if processor:
        transformers.ViTImageProcessor(size=SQUARE).save_pretrained(folder)
    return network.eval()


def pixels(change=lambda photo: photo, **settings):
    processor = transformers.ViTImageProcessor(**{"size": SQUARE} | settings)
    return stacked(lambda photo: processor(change(photo), return_tensors="pt")["pixel_values"][0])


def test_the_options_reach_a_processor(tmp_path):
    network, spec = save_vit(tmp_path), f"hf:{tmp_path}"
    assert load(spec).preprocessing_text == (
        "32 px, by its own processor; mean 0.5, 0.5, 0.5; standard deviation 0.5, 0.5, 0.5"
    )
    loaded = load(spec, image_size=(32, 48), channels="bgr")
    expected = network(pixels(size={"height": 32, "width": 48}).flip(1), interpolate_pos_encoding=True)
    torch.testing.assert_close(run(loaded).logits, expected.logits)
    assert loaded.preprocessing_text.startswith("BGR, 32 px high and 48 px wide")
    padded = pixels(lambda photo: ImageOps.pad(photo, (32, 32), Image.BILINEAR))
    torch.testing.assert_close(stacked(load(spec, resize="pad").prepare)[1:], padded[1:])


def test_a_processor_that_only_cuts_squares_still_gives_an_oblong_input(tmp_path):
    config = transformers.ResNetConfig(embedding_size=8, hidden_sizes=[8], depths=[1], num_channels=1)
    transformers.ResNetForImageClassification(config).save_pretrained(tmp_path)
    transformers.ConvNextImageProcessor(size={"shortest_edge": 32}).save_pretrained(tmp_path)
    assert stacked(load(f"hf:{tmp_path}", image_size=(24, 40)).prepare).shape == (3, 1, 24, 40)


def test_size_mean_and_deviation_stand_in_for_a_processor(tmp_path):
    network = save_vit(tmp_path, processor=False)
    with pytest.raises(InputError, match=r"no preprocessor_config\.json"):
        load(f"hf:{tmp_path}", image_size=32)
    loaded = load(f"hf:{tmp_path}", image_size=32, mean=[0.4], std=[0.2])
    torch.testing.assert_close(run(loaded).logits, network(pixels(image_mean=0.4, image_std=0.2)).logits)
    assert "--resize" in loaded.warnings[0]


def test_a_folders_own_file_of_weights_can_be_given_as_weights(tmp_path):
    save_vit(tmp_path / "base")
    tuned = save_vit(tmp_path / "tuned", num_labels=4)
    loaded = load(f"hf:{tmp_path / 'base'}", weights=tmp_path / "tuned" / "model.safetensors")
    torch.testing.assert_close(run(loaded).logits, tuned(pixels()).logits)


@pytest.mark.parametrize("base_kind", [transformers.ViTForImageClassification, transformers.ViTModel])
def test_an_adapter_is_applied_with_its_own_head(tmp_path, base_kind):
    peft = pytest.importorskip("peft")
    save_vit(tmp_path / "base", kind=base_kind, id2label={0: "cat", 1: "dog"})
    network = transformers.ViTForImageClassification.from_pretrained(
        tmp_path / "base", num_labels=3, ignore_mismatched_sizes=True
    )
    targets = [name for name, layer in network.vit.named_modules() if isinstance(layer, nn.Linear)][:2]
    settings = peft.LoraConfig(r=2, target_modules=targets, modules_to_save=["classifier"], init_lora_weights=False)
    adapted = peft.get_peft_model(network, settings).eval()
    adapted.save_pretrained(tmp_path / "adapter")
    loaded = load(f"hf:{tmp_path / 'adapter'}")
    torch.testing.assert_close(run(loaded).logits, adapted(pixel_values=pixels()).logits, atol=1e-4, rtol=0)
    assert loaded.class_names == ()

    file = tmp_path / "adapter" / "adapter_config.json"
    file.write_text(json.dumps(json.loads(file.read_text()) | {"target_modules": targets[:1]}))
    with pytest.raises(InputError, match="does not fit its base model"):
        load(f"hf:{tmp_path / 'adapter'}")
    (tmp_path / "base").rename(tmp_path / "moved")
    with pytest.raises(InputError, match=r"peft adapter, and its base model .* is not here"):
        load(f"hf:{tmp_path / 'adapter'}")


def test_an_adapter_from_before_the_layers_were_renamed_is_applied(tmp_path):
    peft = pytest.importorskip("peft")
    network = save_vit(tmp_path / "base")
    state = {
        "base_model.model.vit.encoder.layer.0.attention.attention.value.lora_A.weight": (down := torch.randn(2, 32))
    }
    state[next(iter(state)).replace("lora_A", "lora_B")] = up = torch.randn(32, 2)
    settings = peft.LoraConfig(
        r=2, lora_alpha=1, target_modules=["value"], base_model_name_or_path=str(tmp_path / "base")
    )
    settings.save_pretrained(tmp_path)
    safetensors.torch.save_file(state, tmp_path / "adapter_model.safetensors")
    (value,) = (layer for name, layer in network.named_modules() if name.endswith(("v_proj", "value")))
    value.weight.data += up @ down / 2
    torch.testing.assert_close(run(load(f"hf:{tmp_path}")).logits, network(pixels()).logits)
