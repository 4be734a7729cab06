"""What the swap tests need of a model and its photos."""

import io
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from PIL import Image

from visaudit.arrays import Floats
from visaudit.data.images import image_header
from visaudit.data.imageset import ImageSet, Sample
from visaudit.edits.composite import Pixels
from visaudit.edits.measurements import measure_shape
from visaudit.store.cache import VectorCache
from visaudit.studies.shortcuts.method.photos import Scorer

if TYPE_CHECKING:
    from visaudit.edits.masks import ObjectMasks
    from visaudit.models.classifiers import Classifier

_USUAL_CROP, _LONGEST_ASPECT = 0.875, 3


class ClassPhotos(NamedTuple):
    """One class: its name, the model's output for it, and its photos in random order, with no near-copies."""

    name: str
    output: int
    samples: Sequence[Sample]


class ShortcutInputs(NamedTuple):
    """The classes, the pairs of them to test by position, and the means to score images and to find objects.

    `input_side` is the shorter side of the model's input, in pixels.
    """

    classes: Sequence[ClassPhotos]
    pairs: Sequence[tuple[int, int]]
    scorer: Scorer
    input_side: int
    find_masks: Callable[[ImageSet], "ObjectMasks"]


def classifier_scorer(classifier: "Classifier", cache: VectorCache) -> Scorer:
    """Return the classifier's probabilities as a function of images. They are cached, so a stopped run resumes."""

    def score(images: Sequence[Pixels]) -> Floats:
        features = classifier.features(ImageSet(tuple(map(edited_sample, images))), cache)
        return classifier.probabilities(classifier.logits(features)).astype(np.float32)

    return score


def edited_sample(pixels: Pixels) -> Sample:
    """Return pixels as a sample. They are stored uncompressed, which is exact and quick."""
    Image.fromarray(pixels).save(buffer := io.BytesIO(), "PPM")
    return Sample("an edited photo", buffer.getvalue())


def working_side(groups: Sequence[Sequence[Sample]], input_side: int) -> int:
    """Return the shorter side at which to edit photos.

    It is the size that the model resizes them to, so that their detail is compared as the model sees it. Where every
    class's photos are smaller than that, enlarging them would only cost time.
    """
    typical = max(np.median([min(image_header(sample.content()).size) for sample in group]) for group in groups)
    return int(min(typical, input_side / _USUAL_CROP))


def working_pixels(sample: Sample, side: int) -> Pixels:
    """Return a photo with its shorter side at `side` pixels. A panorama is squeezed, to bound the memory."""
    image = sample.open(2 * side)
    width, height = (min(round(length * side / min(image.size)), _LONGEST_ASPECT * side) for length in image.size)
    return np.asarray(image.resize((width, height), Image.Resampling.BICUBIC))


def file_measurements(sample: Sample) -> dict[str, float | str]:
    """Return the size, aspect ratio and format of a photo's file."""
    (width, height), kind = image_header(sample.content())
    return {**measure_shape(width, height), "format": kind}
