"""Exit statuses, and the one line that goes with each failure."""

import argparse
import os
import sys
from collections.abc import Callable
from typing import NamedTuple, NoReturn

from visaudit.cli.console import tolerate_any_encoding
from visaudit.errors import CheckError, InputError, on_one_line

CHECK_FAILED, BAD_INPUT, FOUND, INCONCLUSIVE, INTERRUPTED = 1, 2, 3, 4, 130


class Outcome(NamedTuple):
    """What a command prints, and the status that it exits with."""

    text: str
    status: int = 0


class Parser(argparse.ArgumentParser):
    """A parser whose complaints are one line, like those about any other bad input."""

    def error(self, message: str) -> NoReturn:
        """Raise the complaint, in place of printing the usage and exiting."""
        raise InputError(f"{message}. See '{self.prog} --help'")


def run_command(command: Callable[[], int | None]) -> int:
    """Run a command and return its exit status. An expected failure prints one line, and no traceback."""
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    # Idle threads of NumPy's and SciPy's OpenBLAS spin for 2**28 cycles, and take the cores from the next library.
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "18")
    tolerate_any_encoding()
    try:
        return command() or 0
    except CheckError as error:
        return _fail(str(error), CHECK_FAILED)
    except InputError as error:
        return _fail(str(error), BAD_INPUT)
    except OSError as error:
        return _fail(f"{error}. Check the path, its permissions and the free space", BAD_INPUT)
    except KeyboardInterrupt:
        return _fail("interrupted. Finished work is kept; run the command again to go on", INTERRUPTED)


def _fail(message: str, status: int) -> int:
    print("visaudit: error:", *map(on_one_line, message.splitlines()), file=sys.stderr)
    return status
