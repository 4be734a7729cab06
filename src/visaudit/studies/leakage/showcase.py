"""Chooses the examples for the two figures that show photos. The choice is random, so that none is flattering."""

import numpy as np
from scipy.special import softmax

from visaudit.data.images import jpeg_bytes
from visaudit.data.imageset import ImageSet
from visaudit.store.formats import Embedded, Row
from visaudit.studies.leakage.arrays import as_problem
from visaudit.studies.leakage.result import Table
from visaudit.studies.leakage.settings import LeakageSettings

_SIDE, _CLASSES, _IMAGES, _ATTRIBUTES, _TOP = 256, 3, 3, 3, 10


def choose_photos(embedded: Embedded, images: ImageSet, settings: LeakageSettings, seed: int) -> tuple[Table, Table]:
    """Return held-out photos of a few classes, and one photo's prediction if there is a trained label head."""
    problem, rng = as_problem(embedded, settings.probe_c), np.random.default_rng(seed)
    labels, truth, held = problem.labels, problem.concept_labels, np.flatnonzero(~problem.train)
    concepts, classes = problem.concept_names, embedded.details["classes"]

    def shown(row: int) -> Row:
        sample = images.samples[row]
        return {"class": classes[labels[row]], "file": sample.name, "image": jpeg_bytes(sample.open(), _SIDE)}

    examples: list[Row] = []
    for label in rng.permutation(np.unique(labels[held]))[:_CLASSES]:
        # A concept is specific to a class if it is commoner there than in the others.
        in_class = labels == label
        specific = np.argsort(truth[~in_class].mean(axis=0) - truth[in_class].mean(axis=0), kind="stable")
        for row in rng.permutation(held[in_class[held]])[:_IMAGES]:
            present = [concepts[column] for column in specific if truth[row, column]]
            examples.append(shown(row) | {"attributes": present[:_ATTRIBUTES]})

    predictions: list[Row] = []
    if head := problem.head:
        row = int(rng.choice(held))
        scores = problem.concept_scores[row]
        probabilities = softmax(head.weight @ head.inputs(scores) + head.offset[row])
        top_concepts = [
            {"name": concepts[column], "probability": scores[column], "true": bool(truth[row, column])}
            for column in np.argsort(-scores, kind="stable")[:_TOP]
        ]
        top_classes = [
            {"name": classes[label], "probability": probabilities[label], "true": bool(label == labels[row])}
            for label in np.argsort(-probabilities, kind="stable")[:_TOP]
        ]
        predictions.append(shown(row) | {"concepts": top_concepts, "classes": top_classes})
    details = {"source": embedded.details["source"]}
    return Table("examples", examples, details), Table("prediction", predictions, details)
