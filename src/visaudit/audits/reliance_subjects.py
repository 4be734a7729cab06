"""Things to audit: each is a function from images to scores."""

import runpy
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
from scipy.special import expit, softmax

from visaudit.arrays import Floats
from visaudit.data.class_names import IMAGENET_CLASSES, class_outputs, imagenet_aliases
from visaudit.data.imageset import ImageSet, Sample
from visaudit.data.text import read_text
from visaudit.errors import InputError, first_line
from visaudit.models.classifiers import Classifier
from visaudit.models.detectors import Detector
from visaudit.models.encoders import Encoder
from visaudit.models.hub_classifier import HubClassifier
from visaudit.models.weights import load_weights
from visaudit.progress import progress_bar
from visaudit.reliance.parts import Subject
from visaudit.reliance.settings import DetectorSettings
from visaudit.store.cache import VectorCache

_BATCH_SIZE = 32


def classifier_subject(spec: str, wanted: Sequence[str], weights: Path | None, classes: Path | None) -> Subject:
    """The summed probability of the `wanted` classes."""
    names = [line.strip() for line in read_text(classes).splitlines() if line.strip()] if classes else []
    if spec.startswith("hf:"):
        if weights:
            raise InputError("--weights fits timm and torchvision models. Name the folder of an hf model instead")
        model = HubClassifier(spec)
        aliases = _aliases(names, len(model.class_names)) if names else [(n, *n.split(", ")) for n in model.class_names]
        outputs = class_outputs(wanted, aliases)
        return _probability(lambda images: model.logits(images, VectorCache()), outputs, model.independent)
    classifier = Classifier(spec, pretrained=weights is None)
    if weights and not load_weights(classifier, weights):
        raise InputError(f"{weights} has no '{classifier.head_name}' layer. Give the weights of a whole classifier")
    return head_subject(classifier, wanted, names)


def head_subject(classifier: Classifier, wanted: Sequence[str], class_names: Sequence[str]) -> Subject:
    outputs, head = class_outputs(wanted, _aliases(class_names, classifier.head.out_features)), classifier.linear_head()
    return _probability(lambda images: head(classifier.features(images, VectorCache())), outputs, independent=False)


def detector_subject(settings: DetectorSettings, name: str) -> Subject:
    """The confidence of the best box, however low."""
    detector = Detector(settings.detector, VectorCache(), settings.detector_size)
    detector.require([name])

    def score(samples: Sequence[Sample]) -> Floats:
        found = detector.detect(ImageSet(tuple(samples)), [name], threshold=0.0)
        return np.array([own[0].confidence if own else 0.0 for own in found])

    return score


def similarity_subject(encoder: Encoder, concept: str) -> Subject:
    """The cosine between the image and a short caption that names the concept."""
    caption = encoder.embed_texts([concept], ["a photo of a {}."])[0]
    return lambda samples: encoder.embed_images(ImageSet(tuple(samples))) @ caption


def function_subject(spec: str) -> Subject:
    """The user's own code, named as `FILE.py:FUNCTION`, from a list of PIL images to a number for each."""
    file, _, name = spec.rpartition(":")
    if not Path(file).is_file():
        raise InputError(f"there is no file '{file or name}'. Write the scorer as path/to/file.py:function")
    try:
        function = runpy.run_path(file).get(name)
    except Exception as error:
        raise InputError(f"{file} raised {type(error).__name__} ({first_line(error)}). Repair it") from error
    if not callable(function):
        raise InputError(f"{file} has no function '{name}'. Write the scorer as path/to/file.py:function")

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


def _aliases(names: Sequence[str], outputs: int) -> list[tuple[str, ...]]:
    if not names:
        return imagenet_aliases() if outputs == IMAGENET_CLASSES else [()] * outputs
    if len(names) != outputs:
        raise InputError(
            f"the model has {outputs} outputs and {len(names)} class names. Give a name for each, in order"
        )
    return [(name,) for name in names]


def _probability(logits_of: Callable[[ImageSet], Floats], outputs: list[int], independent: bool) -> Subject:
    def score(samples: Sequence[Sample]) -> Floats:
        logits = logits_of(ImageSet(tuple(samples))).astype(np.float64)
        one_each = independent or logits.shape[1] == 1
        return (expit(logits) if one_each else softmax(logits, axis=1))[:, outputs].sum(axis=1)

    return score
