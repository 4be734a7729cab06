import numpy as np
import pytest
import torch
from samples import noise_set
from torch import nn

from visaudit.models import inference
from visaudit.models.encoders import Encoder
from visaudit.store.cache import VectorCache

pytestmark = pytest.mark.skipif(not torch.backends.mkldnn.is_available(), reason="this PyTorch has no oneDNN")


@pytest.fixture(autouse=True)
def on_any_processor(monkeypatch):
    monkeypatch.setattr(inference, "_onednn_is_faster", lambda: True)


@pytest.mark.parametrize("bias", [True, False])
@pytest.mark.parametrize(
    "view",
    [lambda x: x, lambda x: x[:, -1], lambda x: x[0, 0], lambda x: x.transpose(0, 1), lambda x: x[:1].expand(4, 5, 24)],
    ids=["tokens", "last token", "vector", "transposed", "expanded"],
)
def test_the_product_is_numpys_for_any_layout(view, bias):
    torch.manual_seed(0)
    layer, given = nn.Linear(24, 7, bias).requires_grad_(False), view(torch.randn(3, 5, 24))
    expected = given.double().numpy() @ layer.weight.numpy().T + (layer.bias.numpy() if bias else 0)
    inference.speed_up_linear_layers(layer)
    assert isinstance(layer, inference.OneDnnLinear)
    with torch.inference_mode():
        np.testing.assert_allclose(layer(given), expected, atol=1e-5)


def test_gradients_still_flow():
    inference.speed_up_linear_layers(layer := nn.Linear(3, 2))
    layer(torch.ones(4, 3)).sum().backward()
    assert torch.equal(layer.weight.grad, torch.full((2, 3), 4.0))


def test_a_cache_serves_both_kinds_of_processor(tiny_encoder, monkeypatch):
    fast = Encoder(tiny_encoder, VectorCache()).image_pass(noise_set(1))
    monkeypatch.setattr(inference, "_onednn_is_faster", lambda: False)
    assert Encoder(tiny_encoder, VectorCache()).image_pass(noise_set(1)).model_key == fast.model_key
