"""Any classifier's last feature map, and which part of the photo it covers."""

from contextlib import ExitStack
from dataclasses import replace
from functools import cache
from math import isqrt, prod
from typing import Any, NamedTuple

import numpy as np
import torch
from PIL import Image
from torch import Tensor, nn

from visaudit.arrays import Floats
from visaudit.data.imageset import ImageSet, Sample
from visaudit.models.classifiers import Classifier
from visaudit.store.cache import VectorCache, content_key

GRID = 56  # Points a side at which maps and masks are compared.
_IMAGES_AT_ONCE, _MOST_PREFIX_TOKENS = 2048, 8


class Mapped(NamedTuple):
    outputs: Floats  # The rows of `Classifier.features`.
    maps: Floats  # Images × units × height × width, in half precision.
    sizes: Floats  # Each photo's width and height.
    xs: Floats  # Where the grid's columns lie in each photo, as shares of its width. NaN in padding.
    ys: Floats


class MapReader:
    """The last layer to give a map, channels first or last, or a square of tokens. `layer` is None if there is none."""

    def __init__(self, model: Classifier, sample: Sample) -> None:
        # Maps are read channels first from every model, as a change of layout would round them differently.
        self._model, self._runner = model, replace(model.runner(), channels_last=False)
        self._view = cache(self._measure_view)
        image, shapes = sample.open(), dict[nn.Module, tuple[int, ...] | None]()

        def note(layer: nn.Module, inputs: Any, output: Any) -> None:
            shapes.pop(layer, None)  # A layer that is used twice counts for its last output.
            shapes[layer] = None if (found := _as_map(output)) is None else tuple(found.shape[1:])

        with ExitStack() as hooks:
            for layer in model.network.modules():
                hooks.enter_context(layer.register_forward_hook(note))
            self._runner.outputs(self._runner.batch([image]))
        mapped = [(layer, shape) for layer, shape in shapes.items() if shape]
        self.layer: nn.Module | None
        self.shape: tuple[int, ...]
        self.layer, self.shape = mapped[-1] if mapped and self._keeps_places(image.size) else (None, ())

    def read(self, images: ImageSet, cache: VectorCache) -> Mapped:
        """One pass gives the head's inputs too."""
        parts = [
            self._read(replace(images, samples=images.samples[start : start + _IMAGES_AT_ONCE]), cache)
            for start in range(0, len(images), _IMAGES_AT_ONCE)
        ]
        return Mapped(*(np.concatenate(own) for own in zip(*parts, strict=True)))

    def _read(self, images: ImageSet, cache: VectorCache) -> Mapped:
        plain = self._model.image_pass(images, cache)

        def compute(batch: list[Sample]) -> Tensor:
            assert self.layer is not None
            seen: list[Any] = []
            with self.layer.register_forward_hook(lambda layer, inputs, output: seen.append(output.clone())):
                outputs = self._model.batch_features(self._runner, batch)
            maps = _as_map(seen[-1])
            assert maps is not None
            sizes = [sample.open().size for sample in batch]
            views = torch.tensor(np.array([np.r_[size, *self._view(size)] for size in sizes]))
            return torch.cat([own.float().cpu() for own in (outputs, maps.flatten(1), views)], dim=1)

        rows = replace(plain, compute=compute, model_key=content_key(f"maps {GRID}", plain.model_key)).run()
        ends = rows.shape[1] - np.cumsum([GRID, GRID, 2, prod(self.shape)])[::-1]
        outputs, maps, *view = np.split(rows, ends, axis=1)
        half = maps.clip(-65504, 65504).astype(np.float16).reshape(len(rows), *self.shape)
        return Mapped(outputs.copy(), half, *(own.copy() for own in view))

    def _measure_view(self, size: tuple[int, int]) -> tuple[Floats, Floats]:
        """Ramps of grey show what any preprocessing crops or pads, without our reading its code."""
        across, down = (np.rint(255 * (np.arange(side) + 0.5) / side) for side in size)
        greys = (np.broadcast_to(own, size[::-1]).astype(np.uint8) for own in (0, 255, across, down[:, None]))
        batch = self._runner.batch(Image.fromarray(own).convert("RGB") for own in greys).float().cpu()
        black, white, xs, ys = nn.functional.interpolate(batch, (GRID, GRID), mode="area").mean(dim=1).numpy()
        span = np.abs(white - black)
        scale = np.where(span > 0.9 * span.max(), white - black, np.nan)
        return ((xs - black) / scale)[GRID // 2], ((ys - black) / scale)[:, GRID // 2]

    def _keeps_places(self, size: tuple[int, int]) -> bool:
        """Not so for a preprocessing that rescales each image's own greys, or gives no image."""
        if self._runner.batch([Image.new("RGB", size)]).ndim != 4:
            return False
        return all(
            np.isfinite(own).sum() > 1 and np.nanmin(own) > -0.05 and np.nanmax(own) < 1.05 for own in self._view(size)
        )


def _as_map(output: Any) -> Tensor | None:
    if not isinstance(output, Tensor) or not output.is_floating_point():
        return None
    if output.ndim == 3 and output.shape[1] - (side := isqrt(output.shape[1])) ** 2 <= _MOST_PREFIX_TOKENS and side > 1:
        return output[:, -(side**2) :].unflatten(1, (side, side)).permute(0, 3, 1, 2)
    if output.ndim != 4:
        return None
    maps = output.permute(0, 3, 1, 2) if output.shape[1] == output.shape[2] != output.shape[3] else output
    return maps if min(maps.shape[2:]) > 1 else None
