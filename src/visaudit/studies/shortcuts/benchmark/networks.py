"""The benchmark's models, as functions from pixels to probabilities."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from scipy.special import softmax

from visaudit.arrays import Floats
from visaudit.device import choose_device
from visaudit.edits.composite import Pixels, stretched
from visaudit.models.classifiers import Classifier, load_classifier, save_classifier
from visaudit.models.settings import NetworkSettings
from visaudit.models.training import build_classifier
from visaudit.stats.regression import AffineMap
from visaudit.store.files import Format

_HEAD = Format("shortcut-head")
_BATCH = 32


class Backbone:
    """A classifier's backbone, which runs once on any image and keeps the features in memory.

    A `shared` one is frozen, and serves many heads.
    """

    def __init__(self, classifier: Classifier, shared: bool) -> None:
        self.classifier, self.shared, self.size = classifier, shared, classifier.preprocessing.size
        self._device, self._known = choose_device(), dict[bytes, Floats]()
        classifier.network.eval().to(self._device, memory_format=torch.channels_last)  # type: ignore[call-overload]

    def __call__(self, images: Sequence[Pixels] | Pixels) -> Floats:
        """Return a row of features for each image."""
        keys = [hashlib.sha256(image.tobytes()).digest() for image in images]
        missing = list({key: image for key, image in zip(keys, images, strict=True) if key not in self._known}.items())
        for start in range(0, len(missing), _BATCH):
            batch = missing[start : start + _BATCH]
            # A lone image is rounded differently, which would make a task's result depend on those before it.
            batch *= 2 if len(batch) == 1 else 1
            pixels = network_input([image for _, image in batch], self.size).to(self._device)
            with torch.inference_mode():
                rows = self.classifier.backbone(self.classifier.preprocessing.normalise(pixels)).cpu().numpy()
            self._known |= {key: row for (key, _), row in zip(batch, rows, strict=True)}
        return np.stack([self._known[key] for key in keys])


@dataclass(frozen=True)
class Model:
    """A trained model of two classes."""

    backbone: Backbone
    head: AffineMap

    def __call__(self, images: Sequence[Pixels] | Pixels) -> Floats:
        """Return the probability of each class, for each image."""
        return softmax(self.head(self.backbone(images).astype(np.float64)), axis=1).astype(np.float32)

    def as_classifier(self) -> Classifier:
        """Return the backbone's classifier with this head, which it keeps until another model on it is asked."""
        classifier = self.backbone.classifier
        classifier.head.load_state_dict({name: torch.tensor(values) for name, values in self._head_arrays().items()})
        return classifier

    def save(self, path: Path, class_names: tuple[str, ...]) -> None:
        """Write the model, or only its head if the backbone is the shared one."""
        if self.backbone.shared:
            _HEAD.write_arrays(path, self._head_arrays())
        else:
            save_classifier(path, self.backbone.classifier, class_names)

    def _head_arrays(self) -> dict[str, Floats]:
        return {"weight": self.head.weight, "bias": self.head.bias}


class Networks:
    """Builds and loads the models that start from one network. All heads on it share its passes."""

    def __init__(self, settings: NetworkSettings, seed: int) -> None:
        self._settings, self._seed = settings, seed
        self._frozen: dict[int, Backbone] = {}

    def untrained(self, photo_size: int) -> Classifier:
        """Return the network with a fresh head. This also seeds the training that follows."""
        sized = self._settings.model_copy(update={"image_size": self._settings.image_size or photo_size})
        return build_classifier(sized, 2, self._seed)

    def frozen(self, photo_size: int) -> Backbone:
        """Return the shared backbone for photos of a size."""
        if photo_size not in self._frozen:
            self._frozen[photo_size] = Backbone(self.untrained(photo_size), shared=True)
        return self._frozen[photo_size]

    def load(self, path: Path, whole: bool, photo_size: int) -> Model:
        """Read a model that `Model.save` wrote."""
        if whole:
            return whole_model(load_classifier(path))
        arrays, _ = _HEAD.read_arrays(path)
        return Model(self.frozen(photo_size), AffineMap(arrays["weight"], arrays["bias"]))


def whole_model(classifier: Classifier) -> Model:
    """Return a classifier whose every layer was trained, as a model."""
    return Model(Backbone(classifier, shared=False), classifier.linear_head())


def network_input(images: Sequence[Pixels] | Pixels, size: int) -> torch.Tensor:
    """Return images as a batch of bytes. None is cropped, since that would cut off marks at the edge."""
    return torch.from_numpy(np.stack([stretched(image, (size, size)) for image in images])).permute(0, 3, 1, 2)
