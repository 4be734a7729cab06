"""Things to audit: each is a function from images to scores."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from visaudit.arrays import Floats
from visaudit.data.class_names import class_outputs
from visaudit.data.imageset import ImageSet, Sample
from visaudit.errors import InputError, first_line
from visaudit.models.classifiers import Classifier
from visaudit.models.detectors import Detector
from visaudit.models.encoders import Encoder
from visaudit.models.settings import ModelOptions
from visaudit.models.sources.resolve import load_function
from visaudit.progress import progress_bar
from visaudit.store.cache import VectorCache
from visaudit.studies.reliance.method.backends import Scorer
from visaudit.studies.reliance.settings import DetectorSettings

_BATCH_SIZE = 32


def classifier_subject(spec: str, wanted: Sequence[str], weights: Path | None, classes: Path | None) -> Scorer:
    model = Classifier(spec, ModelOptions(weights=weights, classes=classes))
    return model_subject(
        model, [1] if model.single_output and list(wanted) == ["0"] else class_outputs(wanted, model.aliases)
    )


def model_subject(model: Classifier, outputs: list[int]) -> Scorer:
    """The summed probability of some classes."""

    def score(samples: Sequence[Sample]) -> Floats:
        rows = model.features(ImageSet(tuple(samples)), VectorCache())
        return model.probabilities(model.logits(rows))[:, outputs].sum(axis=1)

    return score


def detector_subject(settings: DetectorSettings, name: str) -> Scorer:
    """The confidence of the best box, however low."""
    detector = Detector(settings.detector, VectorCache(), settings.detector_size)
    detector.require([name])

    def score(samples: Sequence[Sample]) -> Floats:
        found = detector.detect(ImageSet(tuple(samples)), [name], threshold=0.0)
        return np.array([own[0].confidence if own else 0.0 for own in found])

    return score


def similarity_subject(encoder: Encoder, concept: str) -> Scorer:
    """The cosine between the image and a short caption that names the concept."""
    caption = encoder.embed_texts([concept], ["a photo of a {}."])[0]
    return lambda samples: encoder.embed_images(ImageSet(tuple(samples))) @ caption


def function_subject(scorer: str | Callable[[list[Image.Image]], Any]) -> Scorer:
    """The user's own function, or `FILE.py:FUNCTION`, from a list of PIL images to a number for each."""
    spec, function = (scorer, load_function(scorer)) if isinstance(scorer, str) else ("the scorer", scorer)

    def score_batch(samples: Sequence[Sample]) -> Floats:
        images = [sample.open() for sample in samples]
        try:
            given = function(images)
            scores = np.array([float(np.asarray(v.tolist() if hasattr(v, "tolist") else v).item()) for v in given])
        except Exception as error:
            raise InputError(
                f"{spec} failed with {type(error).__name__} ({first_line(error)}). "
                "It should take a list of PIL images and return a number for each"
            ) from error
        if len(scores) != len(images) or not np.isfinite(scores).all():
            raise InputError(f"{spec} did not return {len(images)} finite numbers for {len(images)} images. Repair it")
        return scores

    def score(samples: Sequence[Sample]) -> Floats:
        scores = []
        with progress_bar("Scoring", len(samples), "images") as bar:
            for start in range(0, len(samples), _BATCH_SIZE):
                scores.append(score_batch(samples[start : start + _BATCH_SIZE]))
                bar.update(len(scores[-1]))
        return np.concatenate(scores)

    return score
