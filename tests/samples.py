"""Small inputs that several test files share."""

import io

import numpy as np
from PIL import Image

from visaudit.data.imageset import ImageSet, Sample


def encoded(image, form="PNG", **options):
    buffer = io.BytesIO()
    image.save(buffer, form, **options)
    return buffer.getvalue()


def noise_image(seed, size=(40, 32)):
    return Image.fromarray(np.random.default_rng(seed).integers(256, size=(size[1], size[0], 3), dtype=np.uint8))


def noise_set(count):
    return ImageSet(tuple(Sample(f"{seed}.png", encoded(noise_image(seed))) for seed in range(count)))


def write_images(folder, names):
    for seed, name in enumerate(names):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(encoded(noise_image(seed)))


def explain_arrays(seed, images=3, concepts=7, dimensions=9, classes=3):
    rng = np.random.default_rng(seed)
    return {
        "embeddings": rng.standard_normal((images, dimensions)),
        "concepts": rng.standard_normal((concepts, dimensions)),
        "concept_names": np.array([f"word {index}" for index in range(concepts)]),
        "weight": rng.standard_normal((classes, dimensions)),
        "bias": rng.standard_normal(classes),
        "fit_embeddings": rng.standard_normal((40, dimensions)) * np.geomspace(3, 0.3, dimensions) + 0.2,
    }


def leakage_arrays(seed, rows=1200, leak=0.0):
    """Eight classes. Two concepts give two bits of the class; the third bit is only in the features."""
    rng = np.random.default_rng(seed)
    labels = rng.integers(8, size=rows)
    bits = labels[:, None] >> np.arange(3) & 1
    concepts = np.column_stack([bits[:, :2], rng.integers(2, size=(rows, 2))])
    logits = 8 * concepts - 4 + rng.standard_normal(concepts.shape) + leak * (bits[:, 2:] - 0.5)
    return {
        "features": bits @ rng.standard_normal((3, 24)) + 0.3 * rng.standard_normal((rows, 24)),
        "concept_scores": 1 / (1 + np.exp(-logits)),
        "concept_labels": concepts,
        "labels": labels,
        "train": np.arange(rows) % 2 == 0,
    }
