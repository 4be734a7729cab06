"""Checks that a model answers on resized copies of photos as on the photos, since it is the copies that are edited."""

from collections.abc import Sequence

import numpy as np

from visaudit.data.imageset import ImageSet, Sample
from visaudit.errors import InputError
from visaudit.models.classifiers import Classifier
from visaudit.store.cache import VectorCache
from visaudit.studies.shortcuts.inputs import ClassPhotos, classifier_scorer, working_pixels, working_side

UNFAITHFUL = "the model does not answer alike on resized copies of these photos, or they are too small to edit"
_SMALLEST_PHOTO, _SMALLEST_INPUT, _USUAL_INPUT, _LARGEST_INPUT = 16, 56, 224, 900
_CHECKED_PHOTOS, _ANSWERS_ALIKE = 8, 0.15


def checked_photos(classes: Sequence[ClassPhotos]) -> list[Sequence[Sample]]:
    """Return the few photos of the first two classes on which sizes are checked."""
    return [group.samples[:_CHECKED_PHOTOS] for group in classes[:2]]


def faithful_input_side(classifier: Classifier, groups: Sequence[Sequence[Sample]]) -> int:
    """Return an input size at which unedited copies get the photos' own answers, or 0 if there is none.

    The model's input size usually does. A preprocessing that crops without resizing needs the photos' own.
    """
    runner = classifier.runner()
    given = min(runner.pixels(groups[0][0].open()).shape[-2:])
    usual = max(
        _SMALLEST_INPUT, min(given, _USUAL_INPUT) if runner.model.collate else given
    )  # A function hides its own.
    for input_side in (usual, _LARGEST_INPUT):
        if (side := working_side(groups, input_side)) < _SMALLEST_PHOTO:
            break
        if answers_alike(classifier, groups, side):
            return input_side
    return 0


def answers_alike(classifier: Classifier, groups: Sequence[Sequence[Sample]], side: int) -> bool:
    """Return whether copies with a shorter side of `side` pixels get nearly the photos' own probabilities."""
    samples = tuple(sample for group in groups for sample in group)
    expected = classifier.probabilities(classifier.logits(classifier.features(ImageSet(samples), VectorCache())))
    try:
        answers = classifier_scorer(classifier, VectorCache())([working_pixels(photo, side) for photo in samples])
    except InputError:
        return False
    return bool(np.abs(answers - expected).max(axis=1).mean() <= _ANSWERS_ALIKE)
