"""Saves and restores a training run, so that it goes on as if it had never stopped."""

from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path

import torch
from torch import nn

from visaudit.models.weights import weight_arrays
from visaudit.store.files import Format

_STATE = Format("training-state")

History = list[dict[str, float]]  # A record per finished epoch.


@dataclass(frozen=True)
class TrainingState:
    """The weights, the optimiser's moments, the random generators and the history of a run."""

    network: nn.Module
    optimiser: torch.optim.Optimizer
    scaler: torch.amp.GradScaler
    device: torch.device
    history: History = field(default_factory=list)

    def save(self, path: Path) -> None:
        """Write the state as it is at the end of an epoch."""
        arrays = {f"network/{name}": values for name, values in weight_arrays(self.network).items()}
        for index, moments in self.optimiser.state_dict()["state"].items():
            arrays |= {f"optimiser/{index}/{name}": tensor.cpu().numpy() for name, tensor in moments.items()}
        arrays["random/cpu"] = torch.get_rng_state().numpy()
        if self.device.type != "cpu":
            arrays[f"random/{self.device.type}"] = (
                torch.get_device_module(self.device).get_rng_state(self.device).numpy()
            )
        _STATE.write_arrays(path, arrays, {"history": self.history, "scaler": self.scaler.state_dict()})

    def restore(self, path: Path) -> None:
        """Put the network, the optimiser and the random generators back as `save` found them."""
        arrays, details = _STATE.read_arrays(path)
        groups: defaultdict[str, dict[str, torch.Tensor]] = defaultdict(dict)
        for key, values in arrays.items():
            group, _, name = key.rpartition("/")
            groups[group][name] = torch.from_numpy(values)
        self.network.load_state_dict(groups.pop("network"))
        random = groups.pop("random")
        torch.set_rng_state(random.pop("cpu"))
        if self.device.type in random:
            torch.get_device_module(self.device).set_rng_state(random[self.device.type], self.device)

        # A fused optimiser pairs each weight with its moments by position in memory, so their layouts must match.
        weights = list(self.network.parameters())
        moments = {int(group.removeprefix("optimiser/")): saved for group, saved in groups.items()}
        for index, saved in moments.items():
            for name in saved.keys() - {"step"}:
                saved[name] = torch.empty_like(weights[index]).copy_(saved[name])
        self.optimiser.load_state_dict(self.optimiser.state_dict() | {"state": moments})
        if details["scaler"]:
            self.scaler.load_state_dict(details["scaler"])
        self.history[:] = details["history"]
