"""timm and torchvision classifiers, split into features and a linear head."""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from PIL import Image
from torch import nn
from torchvision.transforms import InterpolationMode
from torchvision.transforms.v2 import functional

from visaudit.arrays import Floats
from visaudit.data.imageset import ImageSet, Sample
from visaudit.device import choose_device
from visaudit.errors import InputError
from visaudit.models.inference import Pass
from visaudit.models.loading import loading, split_model_name, weights_key
from visaudit.stats.regression import AffineMap
from visaudit.store.cache import VectorCache, content_key
from visaudit.store.files import Format

_CHECKPOINT = Format("classifier")


@dataclass(frozen=True)
class Preprocessing:
    """Resize the shorter side to `size / crop_share`, crop the centre, normalise."""

    size: int
    crop_share: float
    interpolation: str
    mean: tuple[float, ...]
    std: tuple[float, ...]

    def pixels(self, image: Image.Image) -> torch.Tensor:
        """uint8, a quarter of the size of the normalised image, so that a training set fits in memory."""
        mode = InterpolationMode(self.interpolation)
        resized = functional.resize(image, [int(self.size / self.crop_share)], mode)
        return functional.pil_to_tensor(functional.center_crop(resized, [self.size, self.size]))

    def normalise(self, pixels: torch.Tensor) -> torch.Tensor:
        normalised: torch.Tensor = functional.normalize(pixels / 255, list(self.mean), list(self.std))
        return normalised.contiguous(memory_format=torch.channels_last)


class Classifier(nn.Module):
    """`head(backbone(x))`, for `timm:NAME` or `torchvision:NAME`.

    `classes` replaces the head with a fresh one of that size; `image_size` overrides the model's own.
    """

    def __init__(
        self, spec: str, *, pretrained: bool = True, classes: int | None = None, image_size: int | None = None
    ) -> None:
        super().__init__()
        library, name = split_model_name(spec, LOADERS)
        with loading(spec):
            network, self.preprocessing = LOADERS[library](name, pretrained, image_size)
        self.spec = spec
        self.backbone = network
        try:
            self.head_name, self.head = _detach_head(network.eval(), spec, self.preprocessing.size)
        except InputError:
            if classes is None or library != "timm":
                raise
            self.head_name, self.head = "", nn.Linear(_drop_head(network, spec, self.preprocessing.size), classes)
        if classes is not None:
            self.reset_head(classes)
        self.eval()

    def reset_head(self, classes: int) -> None:
        self.head = nn.Linear(self.head.in_features, classes)

    def forward(self, images: torch.Tensor) -> torch.Tensor:
        return self.head(self.backbone(images))

    def linear_head(self) -> AffineMap:
        weight = self.head.weight.detach().cpu()
        bias = torch.zeros(len(weight)) if self.head.bias is None else self.head.bias.detach().cpu()
        return AffineMap(weight.numpy(), bias.numpy())

    def features(self, images: ImageSet, cache: VectorCache) -> Floats:
        """What the head sees, for each image."""
        return self.run(self.backbone, "features", images, cache)

    def run(self, network: nn.Module, output: str, images: ImageSet, cache: VectorCache) -> Floats:
        """Pass images through `network`, a module built on this backbone, with this preprocessing."""
        model_key = content_key(output, weights_key(network), repr(self.preprocessing))
        device = choose_device()
        network.eval().to(device)

        def compute(batch: list[Sample]) -> torch.Tensor:
            pixels = torch.stack([self.preprocessing.pixels(sample.open()) for sample in batch])
            return network(self.preprocessing.normalise(pixels.to(device)))

        description = f"Computing {output}"
        return Pass(
            images.samples, Sample.key, compute, model_key=model_key, cache=cache, description=description
        ).run()


def weight_arrays(network: nn.Module) -> dict[str, Any]:
    return {name: tensor.detach().cpu().numpy() for name, tensor in network.state_dict().items()}


def load_weight_arrays(network: nn.Module, arrays: dict[str, Any], path: Path, spec: str) -> None:
    shapes = {name: tuple(tensor.shape) for name, tensor in network.state_dict().items()}
    if odd := [name for name in shapes | arrays if name not in arrays or arrays[name].shape != shapes.get(name)]:
        raise InputError(
            f"{path} holds the weights of another architecture than {spec}: they differ at '{odd[0]}'. "
            "Use a checkpoint of that architecture, or train again"
        )
    if broken := [name for name, values in arrays.items() if np.isnan(values).any()]:
        raise InputError(f"{path} has a NaN in '{broken[0]}'. Train again")
    network.load_state_dict({name: torch.from_numpy(values) for name, values in arrays.items()})


def save_classifier(path: Path, classifier: Classifier, class_names: tuple[str, ...]) -> None:
    details = {"model": classifier.spec, "image_size": classifier.preprocessing.size, "classes": class_names}
    _CHECKPOINT.write_arrays(path, weight_arrays(classifier), details)


def load_classifier(path: Path) -> tuple[Classifier, tuple[str, ...]]:
    """A saved classifier, and its class names in output order."""
    arrays, details = _CHECKPOINT.read_arrays(path)
    classes = len(arrays["head.weight"])
    classifier = Classifier(details["model"], pretrained=False, classes=classes, image_size=details["image_size"])
    load_weight_arrays(classifier, arrays, path, classifier.spec)
    return classifier, tuple(details["classes"])


def saved_class_names(path: Path) -> tuple[str, ...] | None:
    """None if the file is not from `save_classifier`."""
    with suppress(InputError):
        return tuple(_CHECKPOINT.read_arrays(path)[1]["classes"])
    return None


def _detach_head(network: nn.Module, spec: str, size: int) -> tuple[str, nn.Linear]:
    """Swap the last linear layer for the identity, and check that it really was the last step."""
    logits = _trial(network, spec, size)
    if layers := [(name, layer) for name, layer in network.named_modules() if isinstance(layer, nn.Linear)]:
        name, head = layers[-1]
        network.set_submodule(name, nn.Identity())
        with suppress(InputError), torch.no_grad():
            features = _trial(network, spec, size)
            fits = features.shape == (1, head.in_features) and logits.shape == (1, head.out_features)
            if fits and torch.allclose(head(features), logits, atol=1e-4):
                return name, head
        network.set_submodule(name, head)
    raise InputError(f"{spec} does not end in a single linear layer. Choose a classifier that does")


def _drop_head(network: Any, spec: str, size: int) -> int:
    """For a timm model with two heads, a convolutional one or none. Returns the width of what is left."""
    network.reset_classifier(0)
    return _trial(network.eval(), spec, size).shape[1]


def _trial(network: nn.Module, spec: str, size: int) -> torch.Tensor:
    try:
        with torch.no_grad():
            return network(torch.rand(1, 3, size, size, generator=torch.Generator().manual_seed(0)))
    except (RuntimeError, AssertionError) as error:
        raise InputError(f"{spec} cannot run on {size}-pixel images. Use its own size") from error


def _from_timm(name: str, pretrained: bool, size: int | None) -> tuple[nn.Module, Preprocessing]:
    import timm

    # A transformer has to be built for its size, and timm then resamples its position embeddings.
    fixed = size and timm.is_model(name) and getattr(timm.get_pretrained_cfg(name), "fixed_input_size", False)
    network = timm.create_model(name, pretrained=pretrained, **({"img_size": size} if fixed else {}))
    return network, timm_preprocessing(network, size)


def timm_preprocessing(network: nn.Module, size: int | None = None) -> Preprocessing:
    import timm

    config = timm.data.resolve_model_data_config(network)
    return Preprocessing(
        size or config["input_size"][-1],
        config["crop_pct"],
        config["interpolation"],
        tuple(config["mean"]),
        tuple(config["std"]),
    )


def _from_torchvision(name: str, pretrained: bool, size: int | None) -> tuple[nn.Module, Preprocessing]:
    from torchvision import models

    weights = models.get_model_weights(name).DEFAULT
    preset = weights.transforms()
    return models.get_model(name, weights=weights if pretrained else None), Preprocessing(
        size or preset.crop_size[0],
        preset.crop_size[0] / preset.resize_size[0],
        preset.interpolation.value,
        tuple(preset.mean),
        tuple(preset.std),
    )


LOADERS = {"timm": _from_timm, "torchvision": _from_torchvision}
