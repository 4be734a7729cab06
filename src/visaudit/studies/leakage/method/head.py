"""The bottleneck's own label head."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy.special import logit

from visaudit.arrays import Bools, Floats

HeadInput = Literal["probabilities", "logits", "binary"]
_CERTAIN = 1e-7  # Nearer than this to 0 or 1, single precision has lost the logit.


def score_logits(scores: Floats) -> Floats:
    return logit(scores.clip(_CERTAIN, 1 - _CERTAIN))


@dataclass(frozen=True)
class LabelHead:
    weight: Floats  # Classes × concepts.
    offset: Floats  # Rows × classes: the bias, and whatever a side channel adds.
    takes: HeadInput = "probabilities"

    @property
    def has_side_channel(self) -> bool:
        return bool(np.ptp(self.offset, axis=0).any())

    def inputs(self, scores: Floats) -> Floats:
        if self.takes == "binary":
            return (scores > 0.5).astype(np.float64)
        return score_logits(scores) if self.takes == "logits" else scores

    def inputs_for_truth(self, truth: Bools, training_scores: Floats) -> Floats:
        """A head on logits gets the 5th or 95th percentile of those it was trained on, as in Koh et al."""
        low, high = np.percentile(self.inputs(training_scores), [5, 95], axis=0) if self.takes == "logits" else (0, 1)
        return np.where(truth, high, low).astype(np.float64)
