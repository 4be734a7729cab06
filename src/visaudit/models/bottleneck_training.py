"""Trains a concept bottleneck (Koh et al. 2020) in two phases, on images or on frozen features."""

from collections.abc import Callable
from copy import deepcopy
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from torch import nn
from torch.nn.functional import binary_cross_entropy_with_logits, cross_entropy

from visaudit.arrays import Bools, Ints
from visaudit.models.bottleneck import Heads
from visaudit.models.settings import HeadSettings
from visaudit.models.training import Inputs, fit, predict
from visaudit.models.training_state import History

JOINTLY_TRAINED = ("joint", "hybrid")


def validation_rows(labels: Ints, share: float) -> Bools:
    """Choose a share of each class's rows, evenly spaced. Its first is never chosen, so every class is trained on."""
    position = np.empty(len(labels))
    for label in np.unique(labels):
        position[labels == label] = np.arange((labels == label).sum())
    return np.floor((position + 1) * share + 1e-9) > np.floor(position * share + 1e-9)


class _WithLabel(nn.Module):
    def __init__(self, heads: Heads) -> None:
        super().__init__()
        self.heads = heads

    def forward(self, features: torch.Tensor) -> torch.Tensor:
        outputs = self.heads(features)
        label_logits = self.heads.label_head(self.heads.label_inputs(outputs))
        return torch.cat([outputs[:, : self.heads.concepts], label_logits], dim=1)


@dataclass(frozen=True)
class Trainer:
    """Trains a bottleneck's layers on the training split, of which a share is set aside for validation."""

    inputs: Inputs
    concepts: Bools
    labels: Ints
    settings: HeadSettings

    def concept_phase(
        self,
        backbone: nn.Module,
        heads: Heads,
        state_file: Path | None = None,
        after_epoch: Callable[[int], None] = lambda epoch: None,
    ) -> History:
        """Train all layers on the concepts and, in a joint or hybrid model, on the label as well."""
        held_out, count = self._held_out(), heads.concepts
        truth = torch.from_numpy(self.concepts).float()
        with torch.no_grad():
            # Starting at each concept's prevalence spares the backbone from first learning that most are rare.
            heads.concept_heads.bias.copy_(torch.logit(truth[~held_out].mean(0), eps=1e-3))
        joint = heads.variant in JOINTLY_TRAINED
        network = nn.Sequential(backbone, _WithLabel(heads) if joint else heads.concept_heads)
        targets = torch.cat([truth, torch.from_numpy(self.labels).float()[:, None]], dim=1)

        def loss(outputs: torch.Tensor, wanted: torch.Tensor) -> torch.Tensor:
            concept_loss = binary_cross_entropy_with_logits(outputs[:, :count], wanted[:, :count])
            if not joint:
                return concept_loss
            label_loss = cross_entropy(outputs[:, count:], wanted[:, count].long())
            return label_loss + self.settings.concept_weight * count * concept_loss

        def validate(epoch: int) -> dict[str, float]:
            after_epoch(epoch)
            if not held_out.any():
                return {}
            return {"validation_loss": float(loss(predict(network, self.inputs.where(held_out)), targets[held_out]))}

        training, schedule = self.inputs.where(~held_out), self.settings.schedule
        description = "Training concepts"
        return fit(
            network,
            training,
            targets[~held_out],
            loss,
            schedule,
            description,
            state_file=state_file,
            after_epoch=validate,
        )

    def label_phase(self, backbone: nn.Module, heads: Heads) -> History:
        """Train only the label head, and keep its epoch with the best validation accuracy."""
        held_out, labels, head = self._held_out(), torch.from_numpy(self.labels), heads.label_head
        if heads.variant == "independent":
            inputs = Inputs(torch.from_numpy(self.concepts).float())
        else:
            inputs = Inputs(heads.label_inputs(predict(nn.Sequential(backbone, heads), self.inputs)))
        best_accuracy, best_weights = 0.0, head.state_dict()

        def validate(epoch: int) -> dict[str, float]:
            nonlocal best_accuracy, best_weights
            if not held_out.any():
                return {}
            accuracy = float((predict(head, inputs.where(held_out)).argmax(dim=1) == labels[held_out]).float().mean())
            if accuracy >= best_accuracy:
                best_accuracy, best_weights = accuracy, deepcopy(head.state_dict())
            return {"validation_accuracy": accuracy}

        schedule, description = self.settings.label_schedule, "Training the label head"
        history = fit(
            head, inputs.where(~held_out), labels[~held_out], cross_entropy, schedule, description, after_epoch=validate
        )
        if held_out.any():
            head.load_state_dict(best_weights)
        return history

    def _held_out(self) -> torch.Tensor:
        return torch.from_numpy(validation_rows(self.labels, self.settings.validation_share))
