"""Which output holds the class scores, what turns them into probabilities, and whether they repeat."""

import io
from collections import namedtuple

import numpy as np
import pytest
import torch
from PIL import Image
from torch import nn

from visaudit.data.imageset import ImageSet, Sample
from visaudit.errors import InputError
from visaudit.models.classifiers import Classifier
from visaudit.models.settings import ModelOptions
from visaudit.store.cache import VectorCache

COLOURS = np.random.default_rng(0).integers(256, size=(40, 3))
NAMES = ("red", "green")


def photo(number, colour):
    Image.new("RGB", (8, 8), tuple(colour)).save(buffer := io.BytesIO(), "PNG")
    return Sample(f"{number}.png", buffer.getvalue(), NAMES[int(colour[1] > colour[0])])


PHOTOS = ImageSet(tuple(photo(*entry) for entry in enumerate(COLOURS)), NAMES)
LOGITS = torch.tensor(4 * COLOURS[:, :2] / 255 - 2).float()


def prepare(image):
    return torch.tensor(np.array(image.resize((1, 1)))).permute(2, 0, 1) / 255


class Net(nn.Module):
    """Its class logits are the red and the green, and its other heads read the blue."""

    def __init__(self, returns):
        super().__init__()
        self.returns, self.one, self.two, self.head = returns, nn.Linear(3, 1), nn.Linear(3, 2), nn.Linear(3, 2)
        self.head.load_state_dict({"weight": 4 * torch.eye(3)[:2], "bias": torch.full((2,), -2.0)})
        self.one.load_state_dict({"weight": torch.tensor([[0, 0, 4.0]]), "bias": torch.tensor([-2.0])})
        self.two.load_state_dict({"weight": torch.tensor([[0, 0, 4.0], [0, 0, -4]]), "bias": torch.tensor([-2.0, 2])})

    def forward(self, images):
        features = images.flatten(1)
        return self.returns(self, features, self.head(features))


def load(returns, photos=PHOTOS, **options):
    return Classifier((Net(returns), prepare), ModelOptions(**options), photos)


def probabilities(model):
    return model.probabilities(model.logits(model.features(PHOTOS, VectorCache())))


@pytest.mark.parametrize("classes", [NAMES, None])
@pytest.mark.parametrize(
    "returns",
    [
        lambda net, features, logits: [logits, net.one(features)],
        lambda net, features, logits: (net.two(features), logits),
        lambda net, features, logits: (features, logits),
        lambda net, features, logits: (logits, logits.softmax(1), logits.argmax(1)),
        lambda net, features, logits: {"blue": net.two(features), "deep": {"colour": logits * 1.0}},
        lambda net, features, logits: (net.one(features), logits.clamp(-9, 9) + 0 * net.one(features)),
    ],
)
def test_the_labels_choose_among_several_outputs(returns, classes):
    np.testing.assert_allclose(probabilities(load(returns, classes=classes)), LOGITS.softmax(1), atol=1e-5)


def test_outputs_that_the_labels_cannot_tell_apart_are_asked_about():
    def returns(net, features, logits):
        return namedtuple("Scores", "main aux")(logits, 2 * logits)

    for photos in (PHOTOS, None):
        with pytest.raises(InputError, match=r"main \(2 scores\), aux \(2 scores\). Choose one with --output"):
            load(returns, photos)
    for wanted in ("aux", 1):
        model = load(returns, output=wanted)
        np.testing.assert_allclose(probabilities(model), (2 * LOGITS).softmax(1), atol=1e-5)
        assert model.scores_text.startswith("output aux")
    with pytest.raises(InputError, match="no class scores at output 2"):
        load(returns, output=2)


def test_the_activation_is_stated_and_can_be_set_but_not_against_the_model():
    assert "softmax (assumed" in load(lambda net, features, logits: logits).scores_text
    for returns, options in [
        (lambda net, features, logits: logits, {"activation": "sigmoid"}),
        (lambda net, features, logits: logits.sigmoid(), {}),
        (lambda net, features, logits: (logits, logits.sigmoid()), {}),
    ]:
        model = load(returns, **options)
        np.testing.assert_allclose(probabilities(model), LOGITS.sigmoid(), atol=1e-5)
        assert "sigmoid" in model.scores_text and "assumed" not in model.scores_text
    with pytest.raises(InputError, match="already ends in a softmax"):
        load(lambda net, features, logits: logits.log_softmax(1), activation="sigmoid")


@pytest.mark.parametrize(
    ("returns", "cause"),
    [
        (lambda net, features, logits: net.head(nn.functional.dropout(features, 0.5)), "between calls"),
        (lambda net, features, logits: net.head(features - features.mean(0)), "other photos in its batch"),
    ],
)
def test_a_model_whose_answers_do_not_repeat_is_refused(returns, cause):
    torch.manual_seed(0)
    with pytest.raises(InputError, match=cause):
        load(returns)


def test_a_slight_wavering_is_a_warning_and_a_steady_model_has_none():
    torch.manual_seed(0)
    (warning,) = load(lambda net, features, logits: logits + 0.15 * torch.rand_like(logits)).warnings
    assert "between calls" in warning and not load(lambda net, features, logits: logits).warnings
