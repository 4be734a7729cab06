"""A backbone's features at each of its four stages, from one pass."""

import numpy as np
import torch
from torch import nn

from visaudit.arrays import Floats
from visaudit.data.imageset import ImageSet
from visaudit.errors import InputError
from visaudit.models.classifiers import Classifier
from visaudit.store.cache import VectorCache

_STAGES = 4


class _PooledStages(nn.Module):
    def __init__(self, backbone: nn.Module) -> None:
        super().__init__()
        self.backbone = backbone

    def stages(self, images: torch.Tensor) -> list[torch.Tensor]:
        intermediates = self.backbone.forward_intermediates
        maps = intermediates(images, indices=_STAGES, intermediates_only=True)  # type: ignore[operator]
        return [stage.mean(dim=(2, 3)) for stage in maps]

    def forward(self, images: torch.Tensor) -> torch.Tensor:
        return torch.cat(self.stages(images), dim=1)


def stage_features(classifier: Classifier, images: ImageSet, cache: VectorCache) -> list[Floats]:
    """Average-pooled outputs of the last four stages, shallowest first."""
    if not hasattr(classifier.backbone, "forward_intermediates"):
        raise InputError(f"{classifier.spec} does not expose its stages. Use a timm backbone")
    network = _PooledStages(classifier.backbone).eval().cpu()
    size = classifier.preprocessing.size
    with torch.no_grad():
        widths = [stage.shape[1] for stage in network.stages(torch.zeros(1, 3, size, size))]
    joined = classifier.run(network, "stage features", images, cache)
    return np.split(joined, np.cumsum(widths)[:-1], axis=1)
