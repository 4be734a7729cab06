"""Chooses the examples for the two figures that show photos. The choice is random, so that none is flattering."""

from pathlib import Path

import numpy as np
from scipy.special import softmax

from visaudit.data.images import jpeg_bytes
from visaudit.data.imageset import ImageSet
from visaudit.store.formats import Embedded, Row, write_result
from visaudit.studies.leakage.measures import as_problem

_SIDE, _CLASSES, _IMAGES, _ATTRIBUTES, _TOP = 256, 3, 3, 3, 10


def write_showcase(out: Path, embedded: Embedded, images: ImageSet, seed: int) -> None:
    problem, rng = as_problem(embedded, probe_c=1.0), np.random.default_rng(seed)
    labels, truth, held = problem.labels, problem.concept_labels, np.flatnonzero(~problem.train)
    concepts, classes, about = (
        problem.concept_names,
        embedded.details["classes"],
        {"source": embedded.details["source"]},
    )

    def shown(row: int) -> Row:
        sample = images.samples[row]
        return {"class": classes[labels[row]], "file": sample.name, "image": jpeg_bytes(sample.open(), _SIDE)}

    examples: list[Row] = []
    for label in rng.permutation(np.unique(labels[held]))[:_CLASSES]:
        # Specific: commoner in this class than in the others.
        own = labels == label
        specific = np.argsort(truth[~own].mean(axis=0) - truth[own].mean(axis=0), kind="stable")
        for row in rng.permutation(held[own[held]])[:_IMAGES]:
            present = [concepts[column] for column in specific if truth[row, column]]
            examples.append(shown(row) | {"attributes": present[:_ATTRIBUTES]})
    write_result(out, "examples", examples, about)

    predictions: list[Row] = []
    if head := problem.head:
        row = int(rng.choice(held))
        scores = problem.concept_scores[row]
        chances = softmax(head.weight @ head.inputs(scores) + head.offset[row])
        top_concepts = [
            {"name": concepts[column], "probability": scores[column], "true": bool(truth[row, column])}
            for column in np.argsort(-scores, kind="stable")[:_TOP]
        ]
        top_classes = [
            {"name": classes[label], "probability": chances[label], "true": bool(label == labels[row])}
            for label in np.argsort(-chances, kind="stable")[:_TOP]
        ]
        predictions.append(shown(row) | {"concepts": top_concepts, "classes": top_classes})
    write_result(out, "prediction", predictions, about)
