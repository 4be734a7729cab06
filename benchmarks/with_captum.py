"""TCAV as Captum does it, on given activations. The tests and the benchmark both compare with it."""

import warnings
from collections import OrderedDict
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import torch
from captum.concept import TCAV, Classifier, Concept
from sklearn.linear_model import LogisticRegression


class Logistic(Classifier):
    """The objective that visaudit solves. Captum's default is a hinge loss, by SGD on two thirds of the examples."""

    def __init__(self, **options: Any) -> None:
        self._model = LogisticRegression(**options)

    def train_and_eval(self, dataloader: Any, **_: Any) -> None:
        self._model.fit(*(torch.cat(parts).double().numpy() for parts in zip(*dataloader, strict=True)))

    def weights(self) -> torch.Tensor:
        return torch.from_numpy(np.vstack([-self._model.coef_, self._model.coef_]))

    def classes(self) -> list[int]:
        return self._model.classes_.tolist()


def captum_scores(
    features: np.ndarray,
    weight: np.ndarray,
    concept_sets: np.ndarray,
    random_sets: np.ndarray,
    rows: np.ndarray,
    output: int,
    classifier: Classifier | None,
) -> np.ndarray:
    """Return Captum's scores as concepts × runs, for one output's log-probability on `rows`. The head has no bias."""
    inputs, head = torch.tensor(features, dtype=torch.float32), torch.nn.Linear(*weight.shape[::-1], bias=False)
    head.weight.data = torch.tensor(weight, dtype=torch.float32)
    model = torch.nn.Sequential(OrderedDict(features=torch.nn.Identity(), head=head, end=torch.nn.LogSoftmax(1)))
    sets = [
        Concept(number, f"set{number}", [inputs[members]])
        for number, members in enumerate([*concept_sets, *random_sets])
    ]
    pairs = [[concept, other] for concept in sets[: len(concept_sets)] for other in sets[len(concept_sets) :]]
    with TemporaryDirectory() as folder, warnings.catch_warnings(action="ignore"):
        found = TCAV(model, "features", classifier=classifier, save_path=folder).interpret(inputs[rows], pairs, output)
    scores = [found[f"{concept.id}-{other.id}"]["features"]["sign_count"][0].item() for concept, other in pairs]
    return np.reshape(scores, (len(concept_sets), len(random_sets)))
