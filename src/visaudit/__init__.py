"""Find out what a vision model relies on, with a control for every finding.

The command line, the files it writes and the names in `__all__` are public. Every submodule is internal.
"""

from visaudit.errors import InputError

__all__ = ["InputError"]
