"""The maps that put a classifier in an image–text encoder's space, where words are directions."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from visaudit.arrays import Bools, Floats, Ints
from visaudit.stats.measures import r_squared
from visaudit.stats.regression import AffineMap, fit_affine


class RoundTrip(NamedTuple):
    """A measure of how well the classifier's features survive the trip to the encoder's space and back."""

    part: str
    images: int
    mse: float
    r_squared: float
    prediction_kept: float


@dataclass(frozen=True)
class Alignment:
    """A classifier and its images, expressed in the encoder's space."""

    embeddings: Floats  # The images in the encoder's space, centred on their training mean.
    head: AffineMap  # Such an embedding → the classifier's logits.
    predicted: Ints  # By the classifier itself.
    faithful: Bools  # Whether `head` predicts the same.
    train: Bools
    quality: tuple[RoundTrip, ...]


def align(features: Floats, embeddings: Floats, head: AffineMap, train: Bools, ridge: float) -> Alignment:
    """Align a vision model, by affine maps from its features to the embeddings and back."""
    aligned = fit_affine(features[train], embeddings[train], ridge)(features)
    centred = aligned - aligned[train].mean(axis=0)
    return _through(centred, fit_affine(centred[train], features[train], ridge), features, head, train)


def zero_shot(embeddings: Floats, basis: Floats, class_vectors: Floats, train: Bools) -> Alignment:
    """Align the encoder's zero-shot classifier, which loses only what lies outside `basis`."""
    mean = embeddings[train].mean(axis=0, dtype=np.float64)
    head = AffineMap(class_vectors.astype(np.float64), np.zeros(len(class_vectors)))
    return _through((embeddings - mean) @ basis, AffineMap(basis, mean), embeddings, head, train)


def _through(centred: Floats, back: AffineMap, features: Floats, head: AffineMap, train: Bools) -> Alignment:
    rebuilt, predicted = back(centred), head(features).argmax(axis=1)
    faithful = head(rebuilt).argmax(axis=1) == predicted
    quality = tuple(
        RoundTrip(
            part,
            int(rows.sum()),
            float(np.square(rebuilt[rows] - features[rows]).mean()),
            r_squared(rebuilt[rows], features[rows]),
            float(faithful[rows].mean()),
        )
        for part, rows in (("train", train), ("test", ~train))
        if rows.sum() > 1
    )
    return Alignment(centred, head.after(back), predicted, faithful, train, quality)
