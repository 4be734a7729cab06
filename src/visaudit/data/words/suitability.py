"""Recognises the kinds of image that everyday words do not describe.

An encoder ranks words for any image, and is as sure of "denim" for a satellite's view of a lake as of "snow" for a
ski slope. So its confidence cannot tell, but it does know what kind of image it sees.
"""

import numpy as np

from visaudit.arrays import Floats

# What the encoder is asked, and what the user is told.
UNUSUAL_KINDS = {
    "a satellite image": "satellite images",
    "a blurry satellite image": "satellite images",
    "an X-ray": "X-rays",
    "a chest X-ray": "X-rays",
    "a CT scan": "medical scans",
    "an MRI scan": "medical scans",
    "an ultrasound scan": "medical scans",
    "a retina": "medical scans",
    "cells under a microscope": "microscope images",
    "a histology slide": "microscope images",
    "a spectrogram": "spectrograms",
}
_BEST_WORDS, _TOLERATED = 5, 0.25


def unusual_kind(embeddings: Floats, kind_vectors: Floats, word_vectors: Floats) -> str | None:
    """Return the commonest unusual kind if, in over a quarter of the images, one ranks among the five best words."""
    kinds = embeddings @ kind_vectors.T
    unusual = (embeddings @ word_vectors.T >= kinds.max(axis=1, keepdims=True)).sum(axis=1) < _BEST_WORDS
    if unusual.mean() <= _TOLERATED:
        return None
    return list(UNUSUAL_KINDS.values())[np.bincount(kinds[unusual].argmax(axis=1)).argmax()]
