"""Small inputs that several test files share."""

import io
import json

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


def find_records(folder):
    """Two numeric functions and a neuron of each kind, laid out as FIND's release is."""
    shared = {"domain": [-100, 100], "noise_type": "normal", "corruption_type": "interval_inside"}
    shared["corruption_params"] = {"std": 4.0, "boundary": [10, 30]}
    words = ["fork", "oak", "piano"]
    for name, content in {
        "numeric/data": [
            {"dir": "f00000", "name": "absolute(3.0, 5.0)", "params": [3.0, 5.0], **shared},
            {"dir": "f00002", "name": "linear;constant;sum_two(...)", "params": [[2.0, 1.0], 7], **shared},
        ],
        "numeric/func_name_dict": {"f00000": "function_code.py", "f00002": "corrupted_function_code.py"},
        "neurons_entities/data": [{"dir": "f00000", "concept1": "trees", "concept2": None, "initial": words}],
        "neurons_entities/unit_test_data": [{"name": "f00000", "test_vec": [words], "correct_inx": [2]}],
        "neurons_relations/data": [{"dir": "f00000", "concept1": "a tree", "concept2": "its fruit", "initial": words}],
        "neurons_relations/unit_test_data": [
            {"name": "f00000", "test_vec": [[words, ["steel", "acorn", "keys"]]], "correct_inx": [2]}
        ],
    }.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / f"{name}.json").write_text(json.dumps(content))
