"""Reads a backbone's features after each of four stages, and at its end, in one pass."""

from collections.abc import Callable
from contextlib import ExitStack
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import nn

from visaudit.arrays import Floats
from visaudit.data.imageset import ImageSet, Sample
from visaudit.errors import InputError
from visaudit.models.classifiers import Classifier
from visaudit.models.inference import CachedPass
from visaudit.models.loading import weights_key
from visaudit.store.cache import VectorCache, content_key

_STAGES = 4


class StageFeatures(NamedTuple):
    """A backbone's features for some images, at each depth."""

    stages: list[Floats]  # Average-pooled, shallowest first.
    final: Floats  # What a head sees. In a ResNet that is the last stage; in a ConvNeXt, a normalised copy.


class _PooledStages(nn.Module):
    def __init__(self, backbone: nn.Module, widths: dict[str, int]) -> None:
        super().__init__()
        self.backbone, self.widths = backbone, widths

    def extra_repr(self) -> str:
        return repr(self.widths)  # The cache's key covers this.

    def pooled_outputs(self, images: torch.Tensor) -> list[torch.Tensor]:
        pooled: dict[str, torch.Tensor] = {}

        def recorder(name: str) -> Callable[[nn.Module, Any, Any], None]:
            return lambda module, inputs, output: pooled.update({name: self._pool(output, self.widths[name])})

        with ExitStack() as hooks:
            for name in self.widths:
                hooks.enter_context(self.backbone.get_submodule(name).register_forward_hook(recorder(name)))
            final = self.backbone(images)
        return [*(pooled[name] for name in self.widths), final]

    def forward(self, images: torch.Tensor) -> torch.Tensor:
        return torch.cat(self.pooled_outputs(images), dim=1)

    def _pool(self, output: Any, channels: int) -> torch.Tensor:
        """Average over positions, whether they are laid out as a map, channels first or last, or as tokens."""
        maps: torch.Tensor = output[0] if isinstance(output, tuple | list) else output
        last = maps.ndim == 3 or maps.shape[1] != channels or getattr(self.backbone, "output_fmt", None) == "NHWC"
        if not last or maps.shape[-1] != channels:
            return maps.flatten(2).mean(dim=2)
        prefix = getattr(self.backbone, "num_prefix_tokens", 0) if maps.ndim == 3 else 0
        return maps.flatten(1, -2)[:, prefix:].mean(dim=1)


def stage_features(classifier: Classifier, images: ImageSet, cache: VectorCache) -> StageFeatures:
    """Return the features of a timm backbone's stages, and those that its head sees."""
    network, widths = _pooled_stages(classifier)
    runner = classifier.runner()
    key = content_key("stage features", weights_key(network), repr(classifier.preprocessing))

    def compute(samples: list[Sample]) -> torch.Tensor:
        return network(runner.batch(sample.open() for sample in samples))

    rows = CachedPass(images.samples, Sample.key, compute, key, cache, "Computing stage features").run()
    *stages, final = np.split(rows, np.cumsum(widths)[:-1], axis=1)
    return StageFeatures(stages, final)


def require_stages(classifier: Classifier) -> None:
    """Refuse a backbone that cannot be probed, before it is trained."""
    _pooled_stages(classifier)


def _pooled_stages(classifier: Classifier) -> tuple[_PooledStages, list[int]]:
    size, device = classifier.preprocessing.size, classifier.runner().device
    try:
        network = _PooledStages(classifier.backbone, _stage_widths(classifier.backbone)).eval()
        with torch.no_grad():
            outputs = network.pooled_outputs(torch.zeros(1, 3, size, size, device=device))
        return network, [output.shape[1] for output in outputs]
    except (AttributeError, LookupError) as error:
        raise InputError(f"{classifier.name} does not expose its stages. Use another timm backbone") from error


def _stage_widths(backbone: Any) -> dict[str, int]:
    """Choose the last four resolutions or, with only one, the ends of its quarters. Return each module's width."""
    described = list(backbone.feature_info)
    if len({stage["reduction"] for stage in described}) == 1:
        described = [described[-(-quarter * len(described) // _STAGES) - 1] for quarter in range(1, _STAGES + 1)]
    return {stage["module"]: stage["num_chs"] for stage in described[-_STAGES:]}
