"""Multiplies in 8-bit integers within a transformer's linear layers, which is about twice as fast on an x86 CPU.

A few of a transformer's channels are far larger than the rest, and would leave those few of the 256 levels. So inputs
and weights are first rotated by a Hadamard matrix, which spreads the large values and leaves each product as it was.
Every token has its own scale, so no image's result depends on the others in its batch.
"""

import torch
from scipy.linalg import hadamard
from torch import Tensor, nn

from visaudit.device import choose_device

_BLOCK = 32  # So many channels are rotated together. More take longer, and are no more exact.
_ZERO = 128
_LARGEST_INPUT = 127
_LARGEST_WEIGHT = 63  # AVX2 adds pairs of products in 16 bits, which larger weights would overflow.


def can_quantise() -> bool:
    """Return whether networks run on a CPU on which `quantise` works and gains time."""
    vectorised = torch.backends.cpu.get_cpu_capability().startswith("AVX")
    return choose_device().type == "cpu" and vectorised and hasattr(torch.ops.onednn, "qlinear_pointwise")


def quantise(network: nn.Module) -> None:
    """Replace the network's linear layers. It can then run only on a CPU, and without gradients."""
    for name, layer in network.named_children():
        if isinstance(layer, nn.Linear) and layer.bias is not None and layer.in_features % _BLOCK == 0:
            setattr(network, name, _Int8Linear(layer))
        elif type(layer).__name__ == "GELUTanh":
            setattr(network, name, nn.GELU())  # It is much faster, and differs by less than the rounding does.
        else:
            quantise(layer)


class _Int8Linear(nn.Module):
    """A linear layer that oneDNN runs in 8-bit integers."""

    def __init__(self, layer: nn.Linear) -> None:
        super().__init__()
        self._rotation = torch.tensor(hadamard(_BLOCK) / _BLOCK**0.5, dtype=torch.float32)
        weight, scales = self._levels(layer.weight.detach(), _LARGEST_WEIGHT)
        self._weight = torch.ops.onednn.qlinear_prepack(weight.round().to(torch.int8), None)
        self._scales, self._zeros = scales[:, 0], torch.zeros(len(scales), dtype=torch.int64)
        self._bias = layer.bias.detach()

    def forward(self, values: Tensor) -> Tensor:
        levels, scales = self._levels(values, _LARGEST_INPUT)
        rounded = levels.add_(_ZERO + 0.5).to(torch.uint8)
        output: Tensor = torch.ops.onednn.qlinear_pointwise(
            rounded, 1.0, _ZERO, self._weight, self._scales, self._zeros, None, 1.0, 0, torch.float32, "none", [], ""
        )
        return output.mul_(scales).add_(self._bias).view(*values.shape[:-1], -1)

    def _levels(self, values: Tensor, largest: int) -> tuple[Tensor, Tensor]:
        """Return the rows, rotated and scaled so that each reaches `largest`, and the size of one level in each."""
        rows = (values.reshape(-1, _BLOCK) @ self._rotation).view(-1, values.shape[-1])
        reach = torch.maximum(rows.amax(dim=1, keepdim=True), -rows.amin(dim=1, keepdim=True))
        scales = reach.clamp(min=1e-30) / largest
        return rows.mul_(1 / scales), scales
