"""UFO's fit (Ramaswamy et al. 2023): a linear map from at most K encoded concepts to the model's output."""

from typing import Literal, NamedTuple

import numpy as np

from visaudit.arrays import Bools, Floats, Ints
from visaudit.stats.regression import AffineMap
from visaudit.stats.sparse import ridge_softmax
from visaudit.studies.concepts.method.linear import forward_order

Faithfulness = Literal["somewhat", "least"]  # Matching the logits, or only the predicted class.
_TAUS = 0.005 * 2.0 ** np.arange(14)  # Doubled until it exceeds 40.
_CANDIDATES_PER_PLACE = 2
_RIDGE = 5.0  # Over the number of rows, on standardised weights. Classes can be separable, and concepts collinear.


class TrainingRows(NamedTuple):
    """The encoded concepts of some training rows, with the model's logits and one-hot predictions."""

    encoded: Floats
    logits: Floats  # Centred in each row.
    targets: Bools


class Selection(NamedTuple):
    """The chosen concepts, and the linear map that uses them."""

    concepts: Ints
    fit: AffineMap  # On all the encoded concepts, with zeros for those not chosen.


def select(sample: TrainingRows, faithfulness: Faithfulness, budget: int, costs: Floats) -> Selection:
    """Choose `budget` concepts and fit their weights.

    With K the budget and τ a penalty that keeps doubling, this minimises fit + τ Σ(scores outside the top K) +
    Σ(`costs` of the top K), by turns in the weights and in the top K.
    """
    wanted = sample.logits if faithfulness == "somewhat" else sample.targets
    candidates = np.sort(forward_order(sample.encoded, wanted, _CANDIDATES_PER_PLACE * budget))
    inputs = sample.encoded[:, candidates]
    standardised, spread = _standardised(inputs)
    # A concept's score is its squared weights over its range. This converts them from the standardised scale.
    factors = 1 / (spread**2 * np.where(np.ptp(inputs, axis=0) > 0, np.ptp(inputs, axis=0), 1))
    fit, top = _solve(standardised, sample, faithfulness, np.zeros(len(candidates))), np.arange(len(candidates))
    for tau in _TAUS if len(candidates) > budget else ():
        top = np.argsort(costs[candidates] - tau * factors * np.square(fit.weight).sum(axis=0), kind="stable")[:budget]
        penalties = tau * factors
        penalties[top] = 0
        fit = _solve(standardised, sample, faithfulness, penalties, fit)
    return refit(sample, faithfulness, np.sort(candidates[top]))


def refit(sample: TrainingRows, faithfulness: Faithfulness, concepts: Ints) -> Selection:
    """Fit the weights of given concepts, with no selection."""
    standardised, spread = _standardised(sample.encoded[:, concepts])
    fit = _solve(standardised, sample, faithfulness, np.zeros(len(concepts)))
    weight = np.zeros((len(fit.bias), sample.encoded.shape[1]))
    weight[:, concepts] = fit.weight / spread
    return Selection(concepts, AffineMap(weight, fit.bias - weight @ sample.encoded.mean(axis=0)))


def _standardised(inputs: Floats) -> tuple[Floats, Floats]:
    spread = np.where(inputs.std(axis=0) > 1e-9, inputs.std(axis=0), 1)
    return (inputs - inputs.mean(axis=0)) / spread, spread


def _solve(
    inputs: Floats, sample: TrainingRows, faithfulness: Faithfulness, penalties: Floats, start: AffineMap | None = None
) -> AffineMap:
    rows, classes = sample.logits.shape
    if faithfulness == "least":
        return ridge_softmax(inputs, sample.targets, penalties + _RIDGE / rows, start)
    # The fit is a mean over rows and classes, and the penalty a sum over classes.
    gram = inputs.T @ inputs + np.diag(rows * classes * penalties + _RIDGE)
    return AffineMap(np.linalg.solve(gram, inputs.T @ sample.logits).T, sample.logits.mean(axis=0))
