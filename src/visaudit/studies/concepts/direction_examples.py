"""Illustrates ELUDE's residual directions with images and with words."""

from dataclasses import replace

import numpy as np

from visaudit.arrays import Floats, Ints
from visaudit.data.images import jpeg_bytes
from visaudit.data.imageset import ImageSet
from visaudit.data.words import builtin_words
from visaudit.models.classifiers import Classifier
from visaudit.models.feature_maps import FeatureMapReader
from visaudit.models.lazy_encoder import LazyEncoder
from visaudit.store.cache import VectorCache
from visaudit.studies.concepts.method.directions import nearest_words
from visaudit.studies.concepts.method.estimates import Analysis, Row
from visaudit.studies.concepts.method.probe_set import ProbeSet
from visaudit.studies.concepts.method.residual import Residual

_SHOWN, _SIDE = {"high": 5, "low": 3}, 160
_SIGNS = {"high": 1, "low": -1}


def name_directions(
    probes: ProbeSet, images: ImageSet, residual: Residual, encoder: LazyEncoder, most: int, seed: int
) -> Analysis:
    """Find the built-in words nearest to either end of each direction, on at most `most` held-out images."""
    rng, words = np.random.default_rng(seed), [word.text for word in builtin_words()]
    rows = np.concatenate([rng.permutation(part) for part in (probes.split.test, probes.split.validation)])[:most]
    embeddings, vectors = encoder.images([images.samples[row] for row in rows]), encoder.texts(words)
    table = [
        {"direction": number, "end": end, **found._asdict()}
        for number, direction in enumerate(residual.directions, start=1)
        for end, sign in _SIGNS.items()
        for found in nearest_words(sign * probes.scaled_features[rows] @ direction, embeddings, words, vectors, seed)
    ]
    return Analysis({"elude_words": table}, {})


def picture_directions(model: Classifier, probes: ProbeSet, images: ImageSet, residual: Residual) -> Analysis:
    """Pick the test images at either end of each direction, with heatmaps if the features are a map's channels."""
    reader, test, table = FeatureMapReader(model, images.samples[0]), probes.split.test, list[Row]()
    for number, direction in enumerate(residual.directions, start=1):
        for end, sign in _SIGNS.items():
            scores = probes.scaled_features[test] @ direction
            order = np.argsort(-sign * scores, kind="stable")[: _SHOWN[end]]
            pictures = _pictures(reader, images, test[order], sign * direction)
            table += [
                {
                    "direction": number,
                    "end": end,
                    "file": images.samples[test[row]].name,
                    "score": float(scores[row]),
                    **picture,
                }
                for row, picture in zip(order, pictures, strict=True)
            ]
    return Analysis({"elude_images": table}, {})


def _pictures(reader: FeatureMapReader, images: ImageSet, rows: Ints, direction: Floats) -> list[Row]:
    chosen = replace(images, samples=tuple(images.samples[row] for row in rows))
    photos = [{"image": jpeg_bytes(sample.open(_SIDE), _SIDE), "heat": None, "view": None} for sample in chosen.samples]
    if reader.shape[:1] != direction.shape:
        return photos
    mapped = reader.read(chosen, VectorCache())
    return [
        photo
        | {"heat": np.tensordot(direction, maps.astype(float), 1).tolist()}
        | {"view": [float(bound(shares)) for shares in (xs, ys) for bound in (np.nanmin, np.nanmax)]}
        for photo, maps, xs, ys in zip(photos, mapped.maps, mapped.xs, mapped.ys, strict=True)
    ]
