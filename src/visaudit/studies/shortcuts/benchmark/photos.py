"""The unmarked photos of a pair of classes, and their masks."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Self

import numpy as np
from PIL import Image

from visaudit.arrays import Bools
from visaudit.data.imageset import ImageSet, Sample, as_sample
from visaudit.edits.composite import Pixels
from visaudit.errors import InputError, unknown_name
from visaudit.store.files import Format
from visaudit.studies.shortcuts.benchmark.settings import PairSettings

if TYPE_CHECKING:
    from visaudit.edits.masks import ObjectMasks

FindMasks = Callable[[ImageSet], "ObjectMasks"]
_FORMAT = Format("shortcut-photos")


@dataclass(frozen=True)
class PairPhotos:
    """Square photos by class and row, with the audit photos first.

    Attributes:
        masks: By class, for the first rows. A mask that failed its checks is empty.
        backgrounds: Two kinds of scenery, which have no rows if the pair has none.
        source: Which copy of the dataset the photos come from.
    """

    pixels: Pixels
    masks: Bools
    backgrounds: Pixels
    source: str

    @classmethod
    def prepare(
        cls, settings: PairSettings, images: ImageSet, scenery: ImageSet | None, find_masks: FindMasks, seed: int
    ) -> Self:
        """Choose the photos at random, shrink them, and segment those for audits."""
        rng, size = np.random.default_rng(seed), settings.size
        pixels = _squares(images, settings.classes, settings.audit + settings.train + settings.test, size, rng)
        backgrounds = pixels[:, :0]
        if settings.backgrounds and scenery:
            backgrounds = _squares(scenery, settings.backgrounds.classes, None, size, rng)
        masks = segment(pixels[:, : min(settings.segmented or settings.audit, settings.audit)], find_masks)
        return cls(pixels, masks, backgrounds, images.describe(settings.dataset))

    def save(self, path: Path) -> None:
        """Write the photos to one file."""
        arrays = {"pixels": self.pixels, "masks": self.masks, "backgrounds": self.backgrounds}
        _FORMAT.write_arrays(path, arrays, {"source": self.source})

    @classmethod
    def load(cls, path: Path) -> Self:
        """Read the file that `save` wrote."""
        arrays, details = _FORMAT.read_arrays(path)
        return cls(arrays["pixels"], arrays["masks"], arrays["backgrounds"], details["source"])


def as_images(pixels: Pixels) -> ImageSet:
    """Return photos by class and row as one image set, with the first class first."""
    return ImageSet(tuple(as_sample(Image.fromarray(photo)) for photos in pixels for photo in photos))


def segment(pixels: Pixels, find_masks: FindMasks) -> Bools:
    """Return the masks of photos by class and row. One that was dropped is empty."""
    found = find_masks(as_images(pixels)).masks
    shape = next((mask.shape for mask in found if mask is not None), (1, 1))
    masks = [np.zeros(shape, dtype=bool) if mask is None else mask for mask in found]
    return np.reshape(masks, (*pixels.shape[:2], *shape))


def _squares(
    images: ImageSet, classes: Mapping[str, Sequence[str]], count: int | None, size: int, rng: np.random.Generator
) -> Pixels:
    """Return `count` random photos of each class, or else as many as the smaller class has."""
    for label in (label for labels in classes.values() for label in labels if label not in images.class_names):
        raise unknown_name("class", label, images.class_names)
    groups = [[sample for sample in images.samples if sample.label in labels] for labels in classes.values()]
    fewest, name = min(zip(map(len, groups), classes, strict=True))
    if count and fewest < count:
        raise InputError(f"'{name}' has {fewest} photos, and needs {count}. Lower its pair's audit, train or test")
    chosen = [[group[row] for row in rng.permutation(len(group))[: count or fewest]] for group in groups]
    return np.array([[_square(sample, size) for sample in group] for group in chosen])


def _square(sample: Sample, size: int) -> Pixels:
    """Return the largest square of the whole photo, as nearly centred on the dataset's box as it can be."""
    image = replace(sample, crop=None).open()
    extent, side = np.array(image.size), min(image.size)
    centre = np.add(sample.crop[1:3], np.divide(sample.crop[3:], 2)) if sample.crop else extent / 2
    left, top = np.clip(centre - side / 2, 0, extent - side).tolist()
    return np.asarray(image.resize((size, size), Image.Resampling.BICUBIC, (left, top, left + side, top + side)))
