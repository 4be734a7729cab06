"""Concept bottleneck models (Koh et al. 2020), which predict concepts from an image and the label from the concepts."""

from pathlib import Path
from typing import NamedTuple, get_args

import torch
from torch import nn

from visaudit.errors import InputError
from visaudit.models.classifiers import Classifier, untrained_classifier
from visaudit.models.settings import Variant
from visaudit.models.weights import load_state, weight_arrays
from visaudit.store.files import Format

_CHECKPOINT = Format("bottleneck", version=2)  # Version 1 was always sequential, and named no classes or epoch.


class ConceptHeads(nn.Module):
    """A Linear–ReLU–Dropout–Linear head for each concept, all computed in a single product."""

    def __init__(self, features: int, concepts: int, width: int) -> None:
        super().__init__()
        self.hidden = nn.Sequential(nn.Linear(features, concepts * width), nn.ReLU(), nn.Dropout(0.3))
        self.weight = nn.Parameter(torch.empty(concepts, width).uniform_(-1, 1) / width**0.5)
        self.bias = nn.Parameter(torch.zeros(concepts))

    def forward(self, features: torch.Tensor) -> torch.Tensor:
        """Return a logit for each concept."""
        hidden = self.hidden(features).unflatten(1, self.weight.shape)
        return (hidden * self.weight).sum(-1) + self.bias


class Heads(nn.Module):
    """The layers that follow the backbone. The label head sees only the concepts, and a hybrid's side channel."""

    def __init__(self, features: int, concepts: int, classes: int, variant: Variant, width: int, side: int) -> None:
        super().__init__()
        self.variant, self.concepts = variant, concepts
        self.concept_heads = ConceptHeads(features, concepts, width)
        self.side_channel = nn.Linear(features, side) if variant == "hybrid" else None
        self.label_head = nn.Linear(concepts + (side if variant == "hybrid" else 0), classes)

    def forward(self, features: torch.Tensor) -> torch.Tensor:
        """Return the concepts' logits, followed by any side channel."""
        logits = self.concept_heads(features)
        return logits if self.side_channel is None else torch.cat([logits, self.side_channel(features)], dim=1)

    def label_inputs(self, outputs: torch.Tensor) -> torch.Tensor:
        """Return the label head's inputs, given what `forward` returned."""
        logits, side = outputs[:, : self.concepts], outputs[:, self.concepts :]
        return torch.cat([(logits > 0).float() if self.variant == "hard" else logits.sigmoid(), side], dim=1)


class Bottleneck(NamedTuple):
    """A backbone, the heads that follow it, and the names of their outputs."""

    base: Classifier  # Only its backbone is used.
    heads: Heads
    concept_names: tuple[str, ...]
    class_names: tuple[str, ...]
    epoch: int | None = None  # Of the concept phase, for a checkpoint whose label head is not trained yet.

    def weights(self) -> nn.Module:
        """Return every layer in one module, under the names that a checkpoint gives them."""
        return nn.ModuleDict({"base": self.base.layers(), **dict(self.heads.named_children())})


def save_bottleneck(path: Path, model: Bottleneck) -> None:
    """Write a checkpoint with all that is needed to build the model again."""
    details = {
        "model": model.base.name,
        "image_size": model.base.preprocessing.size,
        "variant": model.heads.variant,
        "concepts": model.concept_names,
        "classes": model.class_names,
        "epoch": model.epoch,
    }
    _CHECKPOINT.write_arrays(path, weight_arrays(model.weights()), details)


def load_bottleneck(path: Path) -> Bottleneck:
    """Return the model that `save_bottleneck` wrote."""
    if path.is_file() and path.suffix != ".safetensors":
        raise InputError(
            f"{path} is not a checkpoint of 'visaudit leakage train', which writes .safetensors files. "
            "For a bottleneck built elsewhere, save its outputs and use 'visaudit leakage arrays'"
        )
    arrays, details = _CHECKPOINT.read_arrays(path)
    try:
        spec, size, names = str(details["model"]), int(details["image_size"]), tuple(details["concepts"])
        classes, width = len(arrays["label_head.weight"]), arrays["concept_heads.weight"].shape[1]
        variant = get_args(Variant)[get_args(Variant).index(details.get("variant", "sequential"))]
    except (LookupError, TypeError, ValueError) as error:
        raise InputError(f"{path} is not a whole bottleneck ({error}). Train it again") from error
    base = untrained_classifier(spec, classes, size)
    heads = Heads(base.head.in_features, len(names), classes, variant, width, len(arrays.get("side_channel.bias", ())))
    model = Bottleneck(base, heads.eval(), names, tuple(details.get("classes", ())), details.get("epoch"))
    load_state(model.weights(), arrays, path, spec)
    return model
