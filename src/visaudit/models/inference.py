"""Batched inference through the cache."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Generic, TypeVar

import numpy as np
import torch

from visaudit.arrays import Floats
from visaudit.device import choose_device
from visaudit.progress import progress_bar
from visaudit.store.cache import VectorCache, content_key

_Item = TypeVar("_Item")
# On a CPU, a large network is faster in small batches, whose activations fit in what the allocator keeps for reuse.
_BATCH_SIZE, _SMALL_BATCH_SIZE = 32, 8


@dataclass(frozen=True)
class Pass(Generic[_Item]):
    """One row per item. Each batch is stored as it finishes, so an interrupted run loses at most one.

    `model_key` must cover all that shapes the result other than the item: weights and preprocessing.
    """

    items: Sequence[_Item]
    item_key: Callable[[_Item], str]
    compute: Callable[[list[_Item]], torch.Tensor]
    model_key: str
    cache: VectorCache
    description: str
    unit: str = "images"
    large: bool = False

    def run(self) -> Floats:
        batches = self._missing()
        with progress_bar(self.description, sum(map(len, batches)), self.unit) as bar:
            for batch in batches:
                self._compute(batch)
                bar.update(len(batch))
        return np.stack([self._vectors[key] for key in self._keys])

    def seconds_left(self) -> float:
        """Does the first two batches that are missing, and times the second, as the first includes warming up."""
        batches, per_item = self._missing(), 0.0
        for batch in batches[:2]:
            started = time.perf_counter()
            self._compute(batch)
            per_item = (time.perf_counter() - started) / len(batch)
        return per_item * sum(map(len, batches[2:]))

    @cached_property
    def _keys(self) -> list[str]:
        return [content_key(self.model_key, self.item_key(item)) for item in self.items]

    @cached_property
    def _vectors(self) -> dict[str, Floats]:
        return self.cache.get(self._keys)

    def _missing(self) -> list[list[tuple[str, _Item]]]:
        pairs = zip(self._keys, self.items, strict=True)
        missing = {key: item for key, item in pairs if key not in self._vectors}
        usual = _SMALL_BATCH_SIZE if self.large and choose_device().type == "cpu" else _BATCH_SIZE
        # Rounding depends on a batch's size, so a damaged vector is made again in a batch as large as its first.
        first_sizes = self.cache.batch_sizes(list(missing))
        by_size: dict[int | None, list[tuple[str, _Item]]] = {}
        for key, item in missing.items():
            size = first_sizes.get(key)
            by_size.setdefault(size if size in range(1, _BATCH_SIZE + 1) else None, []).append((key, item))
        batches = []
        for size, own in by_size.items():
            for start in range(0, len(own), size or usual):
                batch = own[start : start + (size or usual)]
                batches.append(batch + batch[:1] * ((size or 0) - len(batch)))
        return batches

    def _compute(self, batch: list[tuple[str, _Item]]) -> None:
        with torch.inference_mode():
            # Copied, since a row can be a view that would keep a whole batch of activations alive.
            rows = self.compute([item for _, item in batch]).float().cpu().numpy().copy()
        computed = {key: row for (key, _), row in zip(batch, rows, strict=True)}
        self.cache.put(computed)
        self._vectors.update(computed)
