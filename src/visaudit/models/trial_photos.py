"""The few images on which a model is tried before the long passes."""

from contextlib import suppress
from itertools import chain, zip_longest

import numpy as np
from PIL import Image

from visaudit.data.imageset import ImageSet, Sample
from visaudit.errors import InputError

_DECODED_SIDE, _TRIES_PER_PHOTO = 256, 4


def trial_photos(images: ImageSet | None, count: int) -> list[Sample]:
    """Return up to `count` readable photos, taking each label in turn. A larger count only adds to them."""
    samples, by_label = images.samples if images else (), dict[str, list[Sample]]()
    for sample in (samples[row] for row in np.random.default_rng(0).permutation(len(samples))):
        for label in sorted(sample.labels or ()) or [sample.label or ""]:
            by_label.setdefault(label, []).append(sample)
    in_turn = filter(None, chain.from_iterable(zip_longest(*by_label.values())))
    readable: list[Sample] = []
    for sample in list({id(sample): sample for sample in in_turn}.values())[: _TRIES_PER_PHOTO * count]:
        if len(readable) < count:
            with suppress(InputError):
                sample.open(_DECODED_SIDE)
                readable.append(sample)
    return readable


def made_up_images(size: tuple[int, int] = (256, 256)) -> list[Image.Image]:
    """Return blotches of colour, from coarse to fine."""
    rng = np.random.default_rng(0)
    return [Image.fromarray(rng.integers(256, size=(n, n, 3), dtype=np.uint8)).resize(size) for n in (1, 2, 4, 16)]
