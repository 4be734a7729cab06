"""The encoder's short cuts stay close to its exact vectors, and never take their place in the cache."""

import copy

import numpy as np
import pytest
import torch
import transformers
from PIL import Image
from samples import encoded, noise_image, noise_set
from tiny_models import TOWER

from visaudit.audit.settings import AuditSettings
from visaudit.data.imageset import ImageSet, Sample
from visaudit.models import encoders
from visaudit.models.encoders import Encoder
from visaudit.models.quantisation import can_quantise, quantise
from visaudit.store.cache import VectorCache

needs_x86 = pytest.mark.skipif(not can_quantise(), reason="networks do not run on an x86 CPU with AVX2")


def photo(side, form):
    smooth = noise_image(side, (6, 6)).resize((side + 100, side), Image.Resampling.BICUBIC)
    return Sample(f"{side}.{form}", encoded(smooth, form, compress_level=0))


@needs_x86
@pytest.mark.parametrize("outlier", [1, 100])
def test_a_quantised_layer_gives_the_exact_product_within_a_few_percent(outlier):
    """Without the rotation, a channel that is 100 times the others would leave them a level or two."""
    torch.manual_seed(0)
    layer, tokens = torch.nn.Sequential(torch.nn.Linear(256, 40)), torch.randn(3, 20, 256)
    tokens *= torch.logspace(-1, 3, 20)[:, None]
    tokens[..., 7] *= outlier
    tokens[0, 0] = 0
    with torch.inference_mode():
        layer[0].weight[:, 7] /= outlier
        exact = layer(tokens)
        quantise(layer)
        quick = layer(tokens)
        assert torch.equal(layer(tokens[1:2]), quick[1:2])
    assert 1e-4 < ((quick - exact).norm(dim=2) / exact.norm(dim=2)).mean() < 0.02 + 0.001 * outlier


@needs_x86
def test_the_largest_inputs_and_weights_do_not_overflow():
    layer, tokens = torch.nn.Sequential(torch.nn.Linear(64, 2)), torch.zeros(1, 64)
    with torch.inference_mode():
        tokens[:, ::32] = 1  # The rotation spreads each of these evenly, so that every level is the largest.
        layer[0].weight[:] = torch.cat([tokens, -tokens])
        exact = layer(tokens)
        quantise(layer)
        assert torch.allclose(layer(tokens), exact, atol=1e-4)


@needs_x86
def test_siglips_layers_differ_by_only_rounding():
    torch.manual_seed(0)
    tower = transformers.SiglipVisionModel(transformers.SiglipVisionConfig(**TOWER, image_size=32, patch_size=8))
    (layer,) = (module for module in tower.eval().modules() if type(module).__name__ == "SiglipEncoderLayer")
    for weight in layer.parameters():
        torch.nn.init.normal_(weight, std=0.3)
    quantise(quantised := copy.deepcopy(layer))
    tokens = torch.randn(2, 16, 32)
    with torch.inference_mode():
        exact, quick = layer(tokens, None), quantised(tokens, None)
    assert 1e-5 < (quick - exact).norm() / (exact - tokens).norm() < 0.05
    assert not any(isinstance(module, torch.nn.Linear) for module in quantised.modules())


@needs_x86
def test_each_precision_gets_its_own_vectors_from_one_cache(tiny_encoder, tmp_path):
    images = noise_set(3)
    quick, exact = (Encoder(tiny_encoder, VectorCache(), quick=on).embed_images(images) for on in (True, False))
    assert np.array_equal(exact, Encoder(tiny_encoder, VectorCache(tmp_path)).embed_images(images))
    assert not np.array_equal(quick, exact) and (quick * exact).sum(axis=1).min() > 0.999


def test_only_large_jpeg_files_are_decoded_small_and_cached_apart(tiny_encoder, monkeypatch):
    monkeypatch.setattr(encoders, "can_quantise", lambda: False)
    images = ImageSet((photo(895, "JPEG"), photo(896, "PNG"), photo(896, "JPEG")))
    exact, sizes, opened = Encoder(tiny_encoder, VectorCache()).embed_images(images), [], Sample.open
    monkeypatch.setattr(Sample, "open", lambda *given: sizes.append((image := opened(*given)).size) or image)
    quick = Encoder(tiny_encoder, VectorCache(), quick=True).embed_images(images)
    assert sizes == [(498, 448)]
    assert np.array_equal(quick[:2], exact[:2]) and not np.array_equal(quick[2], exact[2])
    assert quick[2] @ exact[2] > 0.999


def test_an_audit_takes_the_short_cuts_only_with_the_encoder_that_they_were_measured_on():
    assert AuditSettings().quick_encoder
    assert not (AuditSettings(full_precision=True).quick_encoder or AuditSettings(encoder="hf:other").quick_encoder)
