"""The choice of the device on which networks run and probes are fitted."""

import os

import torch

from visaudit.errors import InputError, first_line


def choose_device() -> torch.device:
    """Return the device that `VISAUDIT_DEVICE` names, or else the first available of CUDA, MPS and the CPU."""
    if chosen := os.environ.get("VISAUDIT_DEVICE"):
        try:
            return torch.empty(0, device=chosen).device
        except (RuntimeError, AssertionError, ImportError) as error:
            raise InputError(
                f"cannot use the device {chosen} ({first_line(error)}). Set --device or VISAUDIT_DEVICE to cpu"
            ) from error
    if torch.cuda.is_available():
        return torch.device("cuda")
    return torch.device("mps" if torch.backends.mps.is_available() else "cpu")
