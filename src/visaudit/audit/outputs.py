"""Runs the model and the encoder on the photos. That is nearly all of an audit's time, so it is cached."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from visaudit.arrays import Bools, Floats, Ints, unit_rows
from visaudit.data.groups import photo_groups
from visaudit.data.imageset import ImageSet
from visaudit.data.words import Word
from visaudit.models.class_model import LIKELY, ClassModel
from visaudit.models.encoders import Encoder
from visaudit.models.lazy_encoder import TEMPLATE
from visaudit.models.thumbnails import ReadableImages
from visaudit.progress import announce, duration
from visaudit.store.cache import VectorCache

_ROWS_AT_ONCE = 512  # A model can have tens of thousands of classes.


@dataclass(frozen=True)
class ModelOutputs:
    """What the model and the encoder gave for each photo.

    `features` holds the inputs of the model's linear head or, where it has none, its outputs. Photos that are not
    independent of each other share a number in `groups`.
    """

    model: ClassModel
    images: ImageSet
    features: Floats
    embeddings: Floats
    thumbnails: Floats
    predicted: Ints
    groups: Ints

    def probabilities(self, rows: Ints, classes: Ints | int) -> Floats:
        """Return the probabilities of some classes, for some of the photos."""
        parts = np.array_split(rows, len(rows) // _ROWS_AT_ONCE + 1)
        return np.concatenate(
            [self.model.probabilities(self.model.logits(self.features[part]))[:, classes] for part in parts]
        )

    def logits(self, classes: Ints) -> Floats:
        """Return the logits of some classes, for all the photos."""
        parts = np.array_split(self.features, len(self.features) // _ROWS_AT_ONCE + 1)
        return np.concatenate([self.model.logits(part)[:, classes] for part in parts])

    def gives(self, rows: Ints, output: int) -> Bools:
        """Return whether the model gives some photos a class: as its likeliest or, among several labels, as likely."""
        return self.probabilities(rows, output) >= LIKELY if self.images.multi_label else self.predicted[rows] == output


def compute_outputs(
    model: ClassModel, encoder: Encoder, readable: ReadableImages, words: Sequence[Word], swap_seconds: float | None
) -> ModelOutputs:
    """Say how long the networks will need, and then run them on the photos and the words."""
    images = readable.images
    scoring, embedding = model.image_pass(images, VectorCache()), encoder.image_pass(images)
    wording = encoder.text_pass([word.text for word in words], [TEMPLATE])
    seconds = scoring.seconds_left() + embedding.seconds_left() + wording.seconds_left()
    swaps = "" if swap_seconds is None else f", the swap tests {duration(swap_seconds)} the first time"
    announce(
        f"Auditing {len(images):,} photos. The networks need {duration(seconds)}{swaps}, and the analysis under a "
        "minute for every few thousand. Ctrl-C is safe: the same command goes on from there."
    )
    features, embeddings = scoring.run(), unit_rows(embedding.run())
    wording.run()
    # Splits go by position. This order depends on what the photos show, so names and formats change no result.
    order = np.argsort(embeddings @ np.random.default_rng(0).standard_normal(embeddings.shape[1]), kind="stable")
    ordered, features = replace(images, samples=tuple(images.samples[row] for row in order)), features[order]
    parts = np.array_split(features, len(features) // _ROWS_AT_ONCE + 1)
    predicted = np.concatenate([model.logits(part).argmax(axis=1) for part in parts])
    embeddings, thumbnails = embeddings[order], readable.thumbnails[order]
    groups = photo_groups(ordered.samples, embeddings, thumbnails)
    return ModelOutputs(model, ordered, features, embeddings, thumbnails, predicted, groups)
