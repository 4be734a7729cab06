"""Tells one model from another, even if a user's module keeps its weights outside its state dict."""

import inspect
from collections.abc import Iterator, Mapping
from contextlib import suppress
from enum import Enum
from numbers import Number
from pathlib import PurePath

import numpy as np
import torch
from torch import Tensor, nn

from visaudit.models.loading import weights_key
from visaudit.store.cache import content_key

_LIBRARIES = ("torch", "timm", "transformers", "visaudit")
_PLAIN = (Number, str, bytes, Enum, PurePath, type, type(None), torch.dtype, torch.device)
_MODULE_ATTRIBUTES = vars(nn.Module()).keys()


def fingerprint(network: nn.Module) -> str:
    """Return the network's `weights_key`, combined with any modules and arrays that its state dict leaves out."""
    hidden = [_hash(part) for part in _hidden_parts(network) if _is_hashable(part)]
    return content_key(weights_key(network), *hidden) if hidden else weights_key(network)


def is_opaque(network: nn.Module) -> bool:
    """Return whether the outputs may depend on something that `fingerprint` cannot read, such as a session."""
    compiled = any(isinstance(layer, torch.jit.ScriptModule) for layer in network.modules())
    return compiled or not network.state_dict() or not all(map(_is_hashable, _hidden_parts(network)))


def users_code(network: nn.Module) -> str:
    """Return the source of each `forward` that the user wrote, where it can be read."""
    kinds = dict.fromkeys(type(layer) for layer in network.modules())
    return "".join(source_code(kind.forward) for kind in kinds if not _from_library(kind))


def source_code(function: object) -> str:
    """Return a function's source, or nothing if it cannot be read."""
    with suppress(OSError, TypeError):
        return inspect.getsource(function)  # type: ignore[arg-type]
    return ""


def _hidden_parts(network: nn.Module, seen: set[int] | None = None) -> Iterator[object]:
    """Yield what the user's own layers hold or refer to, other than plain values and the state dict."""
    seen = set() if seen is None else seen
    seen.update(id(part) for part in (*network.modules(), *network.state_dict(keep_vars=True).values()))
    for layer in network.modules():
        if not _from_library(type(layer)):
            held = [value for name, value in vars(layer).items() if name not in _MODULE_ATTRIBUTES]
            held += layer.buffers(recurse=False)
            with suppress(TypeError, ValueError):  # Its forward may not be a Python function.
                referred = inspect.getclosurevars(layer.forward)
                held += [value for _, value in sorted({**referred.globals, **referred.nonlocals}.items())]
            for value in held:
                yield from _leaves(value, seen)


def _leaves(value: object, seen: set[int]) -> Iterator[object]:
    if isinstance(value, _PLAIN) or inspect.ismodule(value) or id(value) in seen:
        return
    seen.add(id(value))
    if isinstance(value, Mapping | list | tuple):
        for item in value.values() if isinstance(value, Mapping) else value:
            yield from _leaves(item, seen)
    elif isinstance(value, nn.Module):
        yield value
        yield from _hidden_parts(value, seen)
    elif not (inspect.isroutine(value) and _from_library(value)):
        yield value


def _from_library(definition: object) -> bool:
    return (getattr(definition, "__module__", None) or "").startswith(_LIBRARIES)


def _is_hashable(part: object) -> bool:
    if isinstance(part, Tensor):
        return part.layout == torch.strided and not part.is_quantized and not part.is_meta
    return isinstance(part, nn.Module) or (isinstance(part, np.ndarray) and not part.dtype.hasobject)


def _hash(part: object) -> str:
    if isinstance(part, nn.Module):
        return weights_key(part)
    if isinstance(part, Tensor):
        part = part.detach().cpu().contiguous().flatten().view(torch.uint8).numpy()
    return content_key(np.asarray(part).tobytes())
