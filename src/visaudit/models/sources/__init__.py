"""The sources that a classifier can be named from, as `PREFIX:NAME`.

To add one, write a loader like those in `libraries.py` and give it a line in `SOURCES`. `visaudit --help` imports the
loaders, so each imports its library, and torch, only when it is called.
"""

from collections.abc import Callable
from typing import NamedTuple

from visaudit.models.settings import ModelOptions
from visaudit.models.sources import hugging_face, libraries
from visaudit.models.sources.loaded import LoadedModel


class ModelSource(NamedTuple):
    """A library of classifiers that return logits, and perhaps of detectors.

    Attributes:
        load: Builds a model from its NAME, the user's options and whether to fetch its pretrained weights.
        trainable: Whether visaudit can train its models, which needs `LoadedModel.with_preprocessing`.
    """

    load: Callable[[str, ModelOptions, bool], LoadedModel]
    trainable: bool = False


SOURCES = {
    "timm": ModelSource(libraries.load_timm, trainable=True),
    "torchvision": ModelSource(libraries.load_torchvision, trainable=True),
    "hf": ModelSource(hugging_face.load),
}


def model_forms() -> str:
    """Return the ways to name a classifier, for help and error messages."""
    return ", ".join(f"{prefix}:NAME" for prefix in SOURCES) + ", FILE.onnx or FILE.py:FUNCTION"
