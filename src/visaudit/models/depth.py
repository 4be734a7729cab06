"""A backbone's features at four depths, and at its end, from one pass."""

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
from visaudit.models.inference import Pass
from visaudit.models.loading import weights_key
from visaudit.store.cache import VectorCache, content_key

_STAGES = 4


class Depths(NamedTuple):
    stages: list[Floats]  # Average-pooled, shallowest first.
    final: Floats  # What a head sees. In a ResNet that is the last stage; in a ConvNeXt, a normalised copy.


class _PooledStages(nn.Module):
    def __init__(self, backbone: nn.Module, taps: dict[str, int]) -> None:
        super().__init__()
        self.backbone, self.taps = backbone, taps

    def extra_repr(self) -> str:
        return repr(self.taps)  # The cache's key covers this.

    def parts(self, images: torch.Tensor) -> list[torch.Tensor]:
        pooled: dict[str, torch.Tensor] = {}

        def tap(name: str) -> Callable[[nn.Module, Any, Any], None]:
            return lambda module, inputs, output: pooled.update({name: self._pool(output, self.taps[name])})

        with ExitStack() as hooks:
            for name in self.taps:
                hooks.enter_context(self.backbone.get_submodule(name).register_forward_hook(tap(name)))
            final = self.backbone(images)
        return [*(pooled[name] for name in self.taps), final]

    def forward(self, images: torch.Tensor) -> torch.Tensor:
        return torch.cat(self.parts(images), dim=1)

    def _pool(self, output: Any, channels: int) -> torch.Tensor:
        """Average over positions, whether they are laid out as a map, channels first or last, or as tokens."""
        maps: torch.Tensor = output[0] if isinstance(output, tuple | list) else output
        last = maps.ndim == 3 or maps.shape[1] != channels or getattr(self.backbone, "output_fmt", None) == "NHWC"
        if not last or maps.shape[-1] != channels:
            return maps.flatten(2).mean(dim=2)
        prefix = getattr(self.backbone, "num_prefix_tokens", 0) if maps.ndim == 3 else 0
        return maps.flatten(1, -2)[:, prefix:].mean(dim=1)


def depth_features(classifier: Classifier, images: ImageSet, cache: VectorCache) -> Depths:
    network, widths = _pooled_stages(classifier)
    key, runner = (
        content_key("stage features", weights_key(network), repr(classifier.preprocessing)),
        classifier.runner(),
    )

    def compute(samples: list[Sample]) -> torch.Tensor:
        return network(runner.batch(sample.open() for sample in samples))

    rows = Pass(images.samples, Sample.key, compute, key, cache, "Computing stage features").run()
    *stages, final = np.split(rows, np.cumsum(widths)[:-1], axis=1)
    return Depths(stages, final)


def require_stages(classifier: Classifier) -> None:
    """Refuse a backbone that cannot be probed, before it is trained."""
    _pooled_stages(classifier)


def _pooled_stages(classifier: Classifier) -> tuple[_PooledStages, list[int]]:
    size, device = classifier.preprocessing.size, classifier.runner().device
    try:
        network = _PooledStages(classifier.backbone, _taps(classifier.backbone)).eval()
        with torch.no_grad():
            return network, [part.shape[1] for part in network.parts(torch.zeros(1, 3, size, size, device=device))]
    except (AttributeError, LookupError) as error:
        raise InputError(f"{classifier.name} does not expose its stages. Use another timm backbone") from error


def _taps(backbone: Any) -> dict[str, int]:
    """The width of each chosen module: the last four resolutions or, with a single one, the ends of its quarters."""
    described = list(backbone.feature_info)
    if len({stage["reduction"] for stage in described}) == 1:
        described = [described[-(-quarter * len(described) // _STAGES) - 1] for quarter in range(1, _STAGES + 1)]
    return {stage["module"]: stage["num_chs"] for stage in described[-_STAGES:]}
