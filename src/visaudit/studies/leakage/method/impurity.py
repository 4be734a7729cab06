"""Oracle and niche impurity (Espinosa Zarlenga et al. 2023)."""

from collections.abc import Callable
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor

from visaudit.arrays import Bools, Floats
from visaudit.stats.measures import auc, correlations
from visaudit.studies.leakage.method.concepts import varies

_TEST_EVERY = 5
_ORACLE_WIDTHS, _ORACLE_STEPS, _ORACLE_BATCH = (32,), 100, 64
_NICHE_WIDTHS, _NICHE_STEPS, _NICHE_BATCH = (20, 20), 400, 256
_THRESHOLDS = np.arange(20) / 20


class Impurity:
    """Measures how well small networks predict concepts from the scores of other concepts.

    They are fitted on four fifths of the rows and scored on the rest, for the concepts that vary in both parts.
    """

    def __init__(self, truth: Bools, seed: int) -> None:
        self._test = np.random.default_rng(seed).permutation(len(truth)) % _TEST_EVERY == 0
        self._usable = varies(truth[self._test]) & varies(truth[~self._test])
        self._truth, self._seed = truth[:, self._usable], seed
        self._oracle: Floats | None = None

    @property
    def measurable(self) -> bool:
        """Whether at least two concepts vary in both parts."""
        return bool(self._usable.sum() >= 2)

    def oracle(self, scores: Floats) -> float:
        """Return the oracle impurity, which is 0 where each score predicts every concept as its true concept does."""
        if self._oracle is None:
            self._oracle = self.purity(self._truth.astype(np.float64))
        return float(2 * np.linalg.norm(self.purity(scores[:, self._usable]) - self._oracle) / len(self._oracle))

    def purity(self, columns: Floats) -> Floats:
        """Return the purity matrix, whose entry i, j is the AUC for concept j of a network that sees only column i."""
        spread = columns.std(axis=0)
        inputs = ((columns - columns.mean(axis=0)) / np.where(spread > 0, spread, 1)).T[:, :, None]
        predict = self._train(inputs[:, ~self._test], _ORACLE_WIDTHS, _ORACLE_STEPS, _ORACLE_BATCH)
        # Each distinct value is passed once, so that rounding cannot break a tie.
        tested = [np.unique(column[self._test, 0], return_inverse=True) for column in inputs]
        outputs = predict(np.stack([np.resize(values, self._test.sum()) for values, _ in tested])[:, :, None])
        truth = self._truth[self._test]
        return np.stack([auc(logits[rows], truth) for logits, (_, rows) in zip(outputs, tested, strict=True)])

    def niche(self, scores: Floats) -> float:
        """Return the niche impurity, about 0.5 where no concept shows in scores that hardly correlate with it."""
        scores, truth = scores[:, self._usable], self._truth
        predict = self._train(scores[None, ~self._test], _NICHE_WIDTHS, _NICHE_STEPS, _NICHE_BATCH)
        areas = []
        for concept in range(truth.shape[1]):
            related = np.abs(correlations(scores[~self._test], truth[~self._test, concept].astype(np.float64)))
            masks, which = np.unique(related <= _THRESHOLDS[:, None], axis=0, return_inverse=True)
            # Rounded, so that equal rows tie whichever way their sums were ordered.
            outputs = predict(scores[self._test] * masks[:, None], concept)[:, :, 0].round(4)
            areas.append(np.trapezoid(auc(outputs.T, truth[self._test, concept, None])[which], _THRESHOLDS))
        return float(np.mean(areas))

    def _train(self, inputs: Floats, widths: tuple[int, ...], steps: int, batch: int) -> Callable[..., Floats]:
        """Train a ReLU network on each slice of networks × rows × inputs, all at once, to predict every concept."""
        generator = torch.Generator().manual_seed(self._seed)
        rows, truth = torch.from_numpy(inputs).float(), torch.from_numpy(self._truth[~self._test]).float()

        def drawn(fan_in: int, *shape: int) -> Tensor:
            return (2 * torch.rand(len(rows), *shape, generator=generator) - 1) / fan_in**0.5

        *hidden, last = pairwise([rows.shape[2], *widths, truth.shape[1]])
        layers = [(drawn(fan_in, fan_in, width), drawn(fan_in, 1, width)) for fan_in, width in hidden]
        # The last layer starts at the base rates, so any skill that a network shows was learnt.
        layers.append((torch.zeros(len(rows), *last), truth.mean(0).logit().repeat(len(rows), 1, 1)))
        weights = [tensor.requires_grad_() for layer in layers for tensor in layer]

        def forward(values: Tensor, outputs: slice = slice(None)) -> Tensor:
            for weight, bias in layers[:-1]:
                values = (values @ weight + bias).relu()
            return values @ layers[-1][0][:, :, outputs] + layers[-1][1][:, :, outputs]

        optimiser = torch.optim.Adam(weights, fused=True)
        for step in range(steps):
            optimiser.param_groups[0]["lr"] = 0.01 * (1 - step / steps)
            chosen = torch.randperm(len(truth), generator=generator)[:batch]
            logits = forward(rows[:, chosen])
            optimiser.zero_grad()
            logits.backward(logits.detach().sigmoid() - truth[chosen])  # The cross-entropy's gradient.
            optimiser.step()

        def predict(values: Floats, concept: int | None = None) -> Floats:
            outputs = slice(None) if concept is None else slice(concept, concept + 1)
            with torch.no_grad():
                return forward(torch.from_numpy(values).float(), outputs).numpy()

        return predict
