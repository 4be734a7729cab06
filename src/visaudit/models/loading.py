"""What the loaders of all models share: parsing a name, reporting a failure, and hashing weights."""

import hashlib
import logging
from collections.abc import Collection, Iterator
from contextlib import contextmanager

import torch
from torch import nn

from visaudit.errors import InputError, first_line

# By name, since each library has an HTTP client of its own.
_NOT_REACHED = {"ConnectionError", "TimeoutError", "URLError", "TransportError", "LocalEntryNotFoundError"}
_CONNECTION_ADVICE = (
    "Check its name and your connection; to work offline, download it elsewhere and copy the model cache "
    "(HF_HOME or TORCH_HOME)"
)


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
        advice = _CONNECTION_ADVICE if _failed_to_connect(error) else "Check its name and its files"
        raise InputError(f"cannot load the model {spec} ({first_line(error)}). {advice}") from error
    finally:
        logging.disable(disabled_before)


def _failed_to_connect(error: BaseException | None) -> bool:
    """Return whether the error, or one that led to it, means that a server was not reached."""
    while error is not None:
        kinds = {kind.__name__ for kind in type(error).__mro__}
        if kinds & _NOT_REACHED and "HTTPError" not in kinds:
            return True
        error = error.__cause__ or error.__context__
    return False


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
