"""The network passes that the explanation study starts from."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from visaudit.arrays import Floats
from visaudit.data.imageset import ImageSet
from visaudit.data.words import animals, builtin_words
from visaudit.data.words.suitability import UNUSUAL_KINDS, unusual_kind
from visaudit.errors import InputError
from visaudit.models.classifiers import Classifier
from visaudit.models.encoders import Encoder
from visaudit.store.cache import VectorCache
from visaudit.studies.explain.method.presence import Candidates, enough_photos

_IMAGES_TO_JUDGE = 2000
_LEAST_LEAD = 0.5  # In standard deviations of a photo's cosines with the built-in words.


def classifier_arrays(classifier: Classifier, images: ImageSet) -> dict[str, NDArray[Any]]:
    """Return the classifier's features of the images, and the weight and bias of its linear head."""
    head = classifier.linear_head()
    return {"features": classifier.features(images, VectorCache()), "weight": head.weight, "bias": head.bias}


def encoder_arrays(
    encoder: Encoder, images: ImageSet, words: Sequence[str], class_names: Sequence[str], templates: Sequence[str]
) -> dict[str, NDArray[Any]]:
    """Return the embeddings of the images, words and class names, and which images are for training."""
    return {
        "embeddings": encoder.embed_images(images),
        "train": images.train_mask(),
        "word_vectors": encoder.embed_texts(words, templates),
        "class_vectors": encoder.embed_texts(class_names, templates),
    }


def word_candidates(
    embed: Callable[[Sequence[str]], Floats],
    embeddings: Floats,
    class_names: Sequence[str],
    words: Sequence[str],
    given: Sequence[str],
) -> Candidates:
    """Embed the user's `given` words, the class names and the other words, each spelling once.

    The class names take part so that a sound model is explained by its classes, and not by words that resemble them.
    The built-in words do not, if the images in `embeddings` are of a kind that they do not describe.
    Nor does a built-in animal that the images do not show.
    """
    builtin = [word.text for word in builtin_words()]
    reference, sample = embed(builtin), embeddings[:: len(embeddings) // _IMAGES_TO_JUDGE + 1]
    if kind := unusual_kind(sample, embed(list(UNUSUAL_KINDS)), reference):
        words = [word for word in words if word not in builtin]
        if not words and not given:
            raise InputError(
                f"the built-in words do not suit these images, which look like {kind}, and no others were given "
                "with --words. List what can be seen in them"
            )
    absent, spellings = _absent_animals(embed, sample, reference), dict[str, str]()
    for word in (*given, *class_names, *(word for word in words if word not in absent)):
        spellings.setdefault(word.casefold(), word)
    names = tuple(spellings.values())
    return Candidates(names, embed(names), np.isin(names, given), reference)


def _absent_animals(embed: Callable[[Sequence[str]], Floats], embeddings: Floats, reference: Floats) -> set[str]:
    """Return the animals that too few photos match clearly better than they match every other animal.

    A black dog differs from the average dog in the direction of "crow", and yet it matches "dog" better.
    """
    cosines = embeddings @ embed(animals()).T
    leads = np.diff(np.sort(cosines, axis=1)[:, -2:])[:, 0] / (embeddings @ reference.T).std(axis=1).clip(1e-9)
    wins = np.bincount(cosines.argmax(axis=1)[leads >= _LEAST_LEAD], minlength=len(animals()))
    return {animal for animal, count in zip(animals(), wins, strict=True) if count < enough_photos(len(embeddings))}
