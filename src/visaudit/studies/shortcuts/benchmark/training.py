"""Trains a case's shortcut model and its twin, and measures what each has learnt."""

import numpy as np
import torch
from scipy.optimize import minimize
from scipy.special import expit

from visaudit.arrays import Floats, Ints
from visaudit.models.training import Inputs, fit
from visaudit.stats.regression import AffineMap
from visaudit.studies.shortcuts.benchmark.cases import TWIN_CORRELATION, CasePhotos, mark_named
from visaudit.studies.shortcuts.benchmark.held_out_marks import HELD_OUT_MARKS
from visaudit.studies.shortcuts.benchmark.networks import Model, Networks, network_input, whole_model
from visaudit.studies.shortcuts.benchmark.records import CaseRecord, ModelName, ModelRecord
from visaudit.studies.shortcuts.benchmark.settings import TrainingSettings


def train_model(photos: CasePhotos, name: ModelName, networks: Networks, settings: TrainingSettings) -> Model:
    """Train on the biased photos or, for the twin, on the same photos with the mark on half of each class."""
    marked = photos.marked("train", TWIN_CORRELATION if name == "twin" else photos.case.correlation)
    images, labels = np.concatenate(photos.render("train", marked)), np.repeat([0, 1], marked.shape[1])
    if photos.case.training == "head":
        backbone = networks.frozen(photos.pair.size)
        return Model(backbone, _logistic_head(backbone(images), labels, settings.head_c))
    classifier = networks.untrained(photos.pair.size)
    inputs = Inputs(network_input(images, classifier.preprocessing.size), classifier.preprocessing)
    loss, description = torch.nn.functional.cross_entropy, f"Training {photos.case.name}"
    fit(classifier.layers(), inputs, torch.from_numpy(labels), loss, settings.schedule, description)
    return whole_model(classifier)


def measure_model(model: Model, photos: CasePhotos) -> ModelRecord:
    """Score every test photo both with the mark and without it."""
    shape = (2, photos.count("test"))
    second_class = np.array(  # By mark, class and photo.
        [[model(group)[:, 1] for group in photos.render("test", np.full(shape, has))] for has in (False, True)]
    )
    accuracies = ((second_class > 0.5) == np.array([[False], [True]])).mean(axis=2)
    return ModelRecord(
        worst_group=float(accuracies.min()),
        accuracy=float(accuracies.mean()),
        true_effect=float((second_class[1] - second_class[0]).mean()),
    )


def describe_case(photos: CasePhotos, models: dict[ModelName, ModelRecord]) -> CaseRecord:
    """Return the record of a case whose models have been measured."""
    case = photos.case
    return CaseRecord(
        case=case.name,
        pair=case.pair,
        mark=case.mark,
        kind=mark_named(case.mark).kind,
        held_out=case.mark in HELD_OUT_MARKS,
        correlation=case.correlation,
        training=case.training,
        source=photos.photos.source,
        models=models,
    )


def _logistic_head(features: Floats, labels: Ints, c: float) -> AffineMap:
    """Fit a logistic regression with the inverse L2 penalty `c`. Unlike a probe, it takes the features unscaled."""
    rows, signs = np.column_stack([features, np.ones(len(features))]), 2 * labels - 1
    penalties = np.append(np.full(features.shape[1], 1 / c), 0)

    def loss_and_gradient(weights: Floats) -> tuple[float, Floats]:
        margins = signs * (rows @ weights)
        loss = np.logaddexp(0, -margins).sum() + penalties @ weights**2 / 2
        return float(loss), penalties * weights - (signs * expit(-margins)) @ rows

    fitted = minimize(loss_and_gradient, np.zeros(rows.shape[1]), jac=True, method="L-BFGS-B").x
    both = np.stack([np.zeros_like(fitted), fitted]).astype(np.float32)
    return AffineMap(both[:, :-1], both[:, -1])
