"""Writes a model's answers to a journal as they come, or reads them back from it in a replay."""

from collections.abc import Callable, Sequence
from dataclasses import is_dataclass
from typing import Any

import numpy as np
from PIL import Image

from visaudit.arrays import Floats
from visaudit.data.imageset import Sample, as_sample
from visaudit.store.journal import Journal

_LARGEST_KEPT = 512


def as_json(value: Any) -> Any:
    """Return the value as JSON data, in which the hash of its content stands for each image."""
    if isinstance(value, Sample):
        return {"image": value.key()}
    if is_dataclass(value):
        return {name: as_json(field) for name, field in vars(value).items()}
    return [as_json(item) for item in value] if isinstance(value, list | tuple) else value


def recorded_array(journal: Journal, kind: str, request: Any, compute: Callable[[], Floats]) -> Floats:
    """Return the array that `compute` gives for the request, through the journal."""

    def stored() -> dict[str, Any]:
        values = np.ascontiguousarray(compute())
        return {"data": journal.put(values.tobytes()), "type": values.dtype.str, "shape": values.shape}

    answer = journal.call(kind, as_json(request), stored, paid=False)
    return np.frombuffer(journal.get(answer["data"]), answer["type"]).reshape(answer["shape"])


def recorded_image(journal: Journal, kind: str, request: Any, make: Callable[[], Image.Image | None]) -> Sample | None:
    """Return the image that `make` gives for the request, through the journal. A large one is scaled down."""

    def stored() -> str | None:
        if (image := make()) is None:
            return None
        image.thumbnail((_LARGEST_KEPT, _LARGEST_KEPT))
        return journal.put(as_sample(image).content())

    name = journal.call(kind, as_json(request), stored, paid=True)
    return name and Sample("a new image", journal.get(name))


def recorded_scores(
    journal: Journal, name: str, scorer: Callable[[Sequence[Sample]], Floats]
) -> Callable[[Sequence[Sample]], Floats]:
    """Return a scorer whose answers go through the journal.

    Outside a replay the scorer is always asked again, since its weights or code may have changed.
    """
    return lambda samples: np.array(
        journal.call("scores", as_json([name, samples]), lambda: scorer(samples).tolist(), paid=False), dtype=float
    )
