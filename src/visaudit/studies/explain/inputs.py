"""The network passes that the explanation study starts from."""

from collections.abc import Sequence
from typing import Any

from numpy.typing import NDArray

from visaudit.data.imageset import ImageSet
from visaudit.models.classifiers import Classifier
from visaudit.models.encoders import Encoder
from visaudit.store.cache import VectorCache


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
