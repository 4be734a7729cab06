"""Linear layers through oneDNN. They are most of a transformer's work, and PyTorch's default, MKL, is slow on AMD."""

import torch
from torch import Tensor, nn


class OneDnnLinear(nn.Linear):
    def forward(self, input: Tensor) -> Tensor:
        if input.is_cpu and input.dtype == torch.float32 and not torch.is_grad_enabled():
            # The operator that torch.compile uses. The public route, to_mkldnn(), loses the gain in copies.
            output: Tensor = torch.ops.mkldnn._linear_pointwise(input, self.weight, self.bias, "none", [], "")
            return output
        return super().forward(input)


def speed_up_linear_layers(network: nn.Module) -> None:
    """In place. Outputs change by rounding only, but the network's repr changes, so take its `weights_key` first."""
    if _onednn_is_faster():
        for layer in network.modules():
            if type(layer) is nn.Linear:
                layer.__class__ = OneDnnLinear


def _onednn_is_faster() -> bool:
    # Older releases of PyTorch do not name the processor.
    processor = torch.cpu.get_capabilities().get("cpu_name", "") if hasattr(torch.cpu, "get_capabilities") else ""
    return processor.startswith("AMD") and hasattr(torch.ops.mkldnn, "_linear_pointwise")
