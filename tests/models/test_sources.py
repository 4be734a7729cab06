import subprocess
import sys

import pytest
from torch import nn

from visaudit.errors import InputError
from visaudit.models.classifiers import Classifier
from visaudit.models.sources import SOURCES, ModelSource, model_forms
from visaudit.models.sources.loaded import LoadedModel
from visaudit.models.sources.preprocessing import Preprocessing


def load_toy(name, options, pretrained):
    network = nn.Sequential(nn.Flatten(), nn.Linear(3 * 8 * 8, int(name)))
    return LoadedModel.with_preprocessing(network, Preprocessing(8, 1.0, "bilinear", (0.5,) * 3, (0.5,) * 3), options)


def test_one_line_in_the_table_adds_a_source(monkeypatch):
    monkeypatch.setitem(SOURCES, "toy", ModelSource(load_toy, trainable=True))
    classifier = Classifier("toy:5")
    assert (classifier.name, classifier.head_name, len(classifier.aliases)) == ("toy:5", "1", 5)
    assert Classifier.for_training("toy:5", classes=2).linear_head().weight.shape == (2, 192)
    assert "toy:NAME" in model_forms()
    with pytest.raises(InputError, match="toy:NAME"):
        Classifier("resnet18")


def test_listing_the_sources_imports_no_torch():
    code = "import sys, visaudit.models.sources; sys.exit('torch' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)
