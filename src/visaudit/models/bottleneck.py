"""A concept bottleneck model: image → concept probabilities → label."""

from pathlib import Path

import torch
from torch import nn

from visaudit.arrays import Floats
from visaudit.data.imageset import ImageSet
from visaudit.models.classifiers import Classifier, load_weight_arrays, weight_arrays
from visaudit.models.schedule import Schedule
from visaudit.models.training import fit, fit_on_images
from visaudit.store.cache import VectorCache
from visaudit.store.files import Format

_CHECKPOINT = Format("bottleneck")


class ConceptHeads(nn.Module):
    """One Linear–ReLU–Dropout–Linear head per concept, all computed in a single product."""

    def __init__(self, features: int, concepts: int, width: int) -> None:
        super().__init__()
        self.hidden = nn.Sequential(nn.Linear(features, concepts * width), nn.ReLU(), nn.Dropout(0.3))
        self.weight = nn.Parameter(torch.empty(concepts, width).uniform_(-1, 1) / width**0.5)
        self.bias = nn.Parameter(torch.zeros(concepts))

    def forward(self, features: torch.Tensor) -> torch.Tensor:
        hidden = self.hidden(features).unflatten(1, self.weight.shape)
        return (hidden * self.weight).sum(-1) + self.bias


class Bottleneck(nn.Module):
    """Built on the backbone of `base`, whose own head is unused. The label head sees only concepts."""

    def __init__(self, base: Classifier, concept_names: tuple[str, ...], head_width: int) -> None:
        super().__init__()
        self.base = base
        self.concept_names = concept_names
        self.concept_heads = ConceptHeads(base.head.in_features, len(concept_names), head_width)
        self.label_head = nn.Linear(len(concept_names), base.head.out_features)
        self.eval()

    def concept_scores(self, images: ImageSet, cache: VectorCache) -> Floats:
        """Images × concepts, as probabilities."""
        features = torch.from_numpy(self.base.features(images, cache))
        with torch.no_grad():
            heads = self.concept_heads.eval().cpu()
            return torch.cat([heads(batch).sigmoid() for batch in features.split(256)]).numpy()

    def label_logits(self, concept_scores: Floats) -> Floats:
        with torch.no_grad():
            return self.label_head.cpu()(torch.from_numpy(concept_scores)).numpy()


def train_sequentially(
    model: Bottleneck, images: ImageSet, concept_phase: Schedule, label_phase: Schedule, cache: VectorCache
) -> None:
    """Learn the concepts; then freeze all of that, and learn the label from their probabilities."""
    columns = [images.attribute_names.index(name) for name in model.concept_names]
    concepts = torch.from_numpy(images.attribute_matrix()[:, columns]).float()
    with torch.no_grad():
        # Starting at each concept's prevalence spares the backbone from first learning that most are rare.
        model.concept_heads.bias.copy_(torch.logit(concepts.mean(0), eps=1e-3))
    fit_on_images(
        nn.Sequential(model.base.backbone, model.concept_heads),
        model.base.preprocessing,
        images,
        concepts,
        nn.functional.binary_cross_entropy_with_logits,
        concept_phase,
        "Training concepts",
    )
    scores = torch.from_numpy(model.concept_scores(images, cache))
    labels = torch.from_numpy(images.labels())
    fit(model.label_head, scores, labels, nn.functional.cross_entropy, label_phase, "Training the label head")


def save_bottleneck(path: Path, model: Bottleneck) -> None:
    details = {
        "model": model.base.spec,
        "image_size": model.base.preprocessing.size,
        "concepts": model.concept_names,
    }
    _CHECKPOINT.write_arrays(path, weight_arrays(model), details)


def load_bottleneck(path: Path) -> Bottleneck:
    arrays, details = _CHECKPOINT.read_arrays(path)
    classes = len(arrays["label_head.weight"])
    base = Classifier(details["model"], pretrained=False, classes=classes, image_size=details["image_size"])
    model = Bottleneck(base, tuple(details["concepts"]), head_width=arrays["concept_heads.weight"].shape[1])
    load_weight_arrays(model, arrays)
    return model
