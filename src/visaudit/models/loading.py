"""What the loaders of all models share: parsing a name, reporting a failure, and hashing weights."""

import hashlib
import logging
from collections.abc import Collection, Iterator
from contextlib import contextmanager

import torch
from torch import nn

from visaudit.errors import InputError, first_line


def split_model_name(spec: str, libraries: Collection[str]) -> tuple[str, str]:
    """Split `LIBRARY:NAME` in two, and refuse a library that is not among `libraries`."""
    library, _, name = spec.partition(":")
    if library not in libraries or not name:
        forms = " or ".join(f"{known}:NAME" for known in libraries)
        raise InputError(f"cannot tell which library has the model '{spec}'. Write it as {forms}")
    return library, name


@contextmanager
def loading(spec: str) -> Iterator[None]:
    """Turn a failed download or load into one message, in place of each library's retries and tracebacks."""
    disabled_before = logging.root.manager.disable
    logging.disable(logging.ERROR)
    try:
        yield
    except InputError:
        raise
    except Exception as error:  # The libraries share no error type for this.
        raise InputError(
            f"cannot load the model {spec} ({first_line(error)}). Check its name and your connection; "
            "to work offline, download it elsewhere and copy the model cache (HF_HOME or TORCH_HOME)"
        ) from error
    finally:
        logging.disable(disabled_before)


def weights_key(network: nn.Module) -> str:
    """Return a hash of the architecture and every weight, so that a retrained model never meets stale results."""
    digest = hashlib.sha256(repr(network).encode())
    for name, tensor in network.state_dict().items():
        digest.update(name.encode())
        # A quantised layer packs its weights in a tuple, beside entries that are not tensors.
        for part in tensor if isinstance(tensor, tuple) else [tensor]:
            if isinstance(part, torch.Tensor):
                values = part.dequantize() if part.is_quantized else part
                digest.update(values.detach().cpu().contiguous().flatten().view(torch.uint8).numpy().data)
    return digest.hexdigest()
