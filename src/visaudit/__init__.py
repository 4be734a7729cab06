"""Find out what a vision model relies on, with a control for every finding.

The command line, the files it writes and the names in `__all__` are public. Every submodule is internal.
"""

import importlib
from typing import TYPE_CHECKING

from visaudit.errors import InputError

__all__ = [
    "InputError",
    "Result",
    "audit",
    "audit_concepts",
    "audit_explanations",
    "audit_leakage",
    "audit_reliance",
    "interpret",
]

if TYPE_CHECKING:
    from visaudit.api.find import interpret
    from visaudit.api.functions import audit, audit_concepts, audit_explanations, audit_leakage, audit_reliance
    from visaudit.api.result import Result
else:

    def __getattr__(name: str) -> object:
        """On first use, so that `visaudit --help` imports no PyTorch."""
        if name not in __all__:
            raise AttributeError(f"module 'visaudit' has no attribute '{name}'")
        module = {"Result": "result", "interpret": "find"}.get(name, "functions")
        return getattr(importlib.import_module(f"visaudit.api.{module}"), name)

    def __dir__() -> list[str]:
        return __all__
