"""Makes a module of a function or a compiled program, so that every model is run in the same way."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from visaudit.models.fingerprints import fingerprint


class FunctionNetwork(nn.Module):
    """Calls a function on each batch, and returns its scores as tensors."""

    def __init__(self, function: Callable[[Any], Any], identity: str) -> None:
        super().__init__()
        self._call, self._identity = [function], identity  # In a list, a callable module is not taken for a layer.

    def extra_repr(self) -> str:
        """Return what identifies the function, which the model's hash covers."""
        return self._identity

    def forward(self, batch: Any) -> Any:
        """Return the function's output."""
        return as_tensors(self._call[0](batch))


class ProgramNetwork(nn.Module):
    """Runs TorchScript or an exported program, whose layers take no hooks, in batches of the size that it was made for.

    Attributes:
        input_shape: The input's batch size, channels, height and width, each None unless the program fixes it.
    """

    def __init__(self, program: nn.Module) -> None:
        super().__init__()
        self.input_shape = _fixed_shape(program)
        self._program = [program.eval() if isinstance(program, torch.jit.ScriptModule) else program]
        self._identity = fingerprint(program)

    def extra_repr(self) -> str:
        """Return the program's hash, which the model's hash covers."""
        return self._identity

    def forward(self, batch: Tensor) -> Any:
        """Return the program's output. It stays on the device that it was made for."""
        like = next((weight for weight in self._program[0].parameters() if weight.is_floating_point()), None)
        batch = batch.cpu() if like is None else batch.to(like)
        return in_fixed_batches(self._program[0], batch.contiguous(), self.input_shape[0])


def is_exported(network: nn.Module) -> bool:
    """Return whether this is the module of an exported program."""
    return isinstance(network, torch.fx.GraphModule) and hasattr(network, "_in_spec")


def in_fixed_batches(run: Callable[[Tensor], Any], batch: Tensor, size: int | None) -> Any:
    """Run a model that takes only batches of `size` on a batch of any size. The last one is filled with repeats."""
    if size is None:
        return run(batch)
    filled = torch.cat([batch, batch[-1:].expand(-len(batch) % size, *batch.shape[1:])])
    return _joined([run(part) for part in filled.split(size)], len(batch))


def as_tensors(returned: Any) -> Any:
    """Return arrays and lists of numbers as tensors, within whatever tuple or dictionary holds them."""
    if isinstance(returned, Tensor):
        return returned
    if isinstance(returned, Mapping):
        return {name: as_tensors(value) for name, value in returned.items()}
    if isinstance(returned, tuple):
        return tuple(map(as_tensors, returned))
    if isinstance(returned, list) and returned and isinstance(returned[0], Mapping):
        return list(map(as_tensors, returned))
    if isinstance(returned, list) and returned and isinstance(returned[0], Tensor):
        return torch.stack(returned) if len({row.shape for row in returned}) == 1 else returned
    values = np.array(returned, order="C")
    return torch.from_numpy(values) if values.dtype.kind in "fiub" else returned


def _joined(parts: list[Any], count: int) -> Any:
    first = parts[0]
    if isinstance(first, Mapping):
        return {name: _joined([part[name] for part in parts], count) for name in first}
    if isinstance(first, tuple | list):
        return tuple(_joined(list(outputs), count) for outputs in zip(*parts, strict=True))
    return torch.cat(parts)[:count] if isinstance(first, Tensor) and first.ndim else None


def _fixed_shape(program: Any) -> tuple[int | None, ...]:
    inputs = [node for node in program.graph.nodes if node.op == "placeholder"] if is_exported(program) else []
    shape = getattr(inputs[0].meta.get("val"), "shape", ()) if inputs else ()
    return tuple(side if isinstance(side, int) else None for side in shape) if len(shape) == 4 else (None,) * 4
