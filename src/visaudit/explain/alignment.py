"""Affine maps between a classifier's features and an image–text encoder's space."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from visaudit.arrays import Bools, Floats
from visaudit.stats.measures import r_squared
from visaudit.stats.regression import AffineMap, fit_affine


class RoundTrip(NamedTuple):
    """How well features survive the trip to the encoder's space and back."""

    part: str
    images: int
    mse: float
    r_squared: float
    prediction_kept: float


@dataclass(frozen=True)
class Alignment:
    embeddings: Floats  # The features in the encoder's space, centred on their training mean.
    head: AffineMap  # Such an embedding → the classifier's logits.
    faithful: Bools  # Whether that head gives the classifier's own prediction.
    quality: tuple[RoundTrip, ...]


def align(features: Floats, embeddings: Floats, head: AffineMap, train: Bools, ridge: float) -> Alignment:
    aligned = fit_affine(features[train], embeddings[train], ridge)(features)
    centred = aligned - aligned[train].mean(axis=0)
    back = fit_affine(centred[train], features[train], ridge)
    rebuilt = back(centred)
    faithful = head(rebuilt).argmax(axis=1) == head(features).argmax(axis=1)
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
    return Alignment(centred, head.after(back), faithful, quality)
