"""Batched inference through the cache."""

from collections.abc import Callable, Sequence
from typing import TypeVar

import numpy as np
import torch

from visaudit.arrays import Floats
from visaudit.device import choose_device
from visaudit.progress import progress_bar
from visaudit.store.cache import VectorCache, content_key

_Item = TypeVar("_Item")
# On a CPU, a large network is faster in small batches, whose activations fit in what the allocator keeps for reuse.
_BATCH_SIZE, _SMALL_BATCH_SIZE = 32, 8


def run_cached(
    items: Sequence[_Item],
    item_key: Callable[[_Item], str],
    compute: Callable[[list[_Item]], torch.Tensor],
    *,
    model_key: str,
    cache: VectorCache,
    description: str,
    unit: str = "images",
    large: bool = False,
) -> Floats:
    """One row per item. Each batch is stored as it finishes, so an interrupted run loses at most one.

    `model_key` must cover all that shapes the result other than the item: weights and preprocessing.
    """
    keys = [content_key(model_key, item_key(item)) for item in items]
    vectors = cache.get(keys)
    missing = list({key: item for key, item in zip(keys, items, strict=True) if key not in vectors}.items())
    size = _SMALL_BATCH_SIZE if large and choose_device().type == "cpu" else _BATCH_SIZE
    with progress_bar(description, len(missing), unit) as bar, torch.inference_mode():
        for start in range(0, len(missing), size):
            batch = dict(missing[start : start + size])
            computed = dict(zip(batch, compute(list(batch.values())).float().cpu().numpy(), strict=True))
            cache.put(computed)
            vectors.update(computed)
            bar.update(len(batch))
    return np.stack([vectors[key] for key in keys])
