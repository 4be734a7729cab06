"""Turns a user's function into a black box that survives errors, hangs and crashes."""

import json
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import Any

from visaudit.errors import InputError
from visaudit.studies.find import guarded
from visaudit.studies.find.method.probe import BlackBox, Failure, Value
from visaudit.studies.find.settings import DescribeSettings

_SECONDS_TO_LOAD = 300


@contextmanager
def open_function(function: str | Callable[[Any], Any], settings: DescribeSettings) -> Iterator[BlackBox]:
    """Yield a callable, or `FILE.py:FUNCTION`, as a black box. Only the second can be stopped when it hangs."""
    with _caller(function, settings.family in ("strings", "relations")) as call:

        def observe(given: Any) -> Value | Failure:
            outcome = call(given, settings.call_timeout)
            return Failure(outcome["failure"]) if "failure" in outcome else outcome["value"]

        yield lambda inputs: list(map(observe, inputs))


@contextmanager
def _caller(function: object, gives_text: bool) -> Iterator[Callable[[Any, float], dict[str, Any]]]:
    if callable(function):
        yield lambda given, seconds: _within(seconds, lambda: guarded.outcome(function, given, gives_text))
        return
    file, _, name = str(function).rpartition(":")
    if not name.isidentifier() or not Path(file).is_file():
        cause = f"there is no file '{file}'" if file and name.isidentifier() else f"'{function}' names no function"
        raise InputError(f"{cause}. Write it as path/to/file.py:function")
    server = _Server(file, name, gives_text)
    try:
        yield server.call
    finally:
        server.stop()


def _within(seconds: float, work: Callable[[], dict[str, Any]]) -> dict[str, Any]:
    """Run `work` with a time limit. A thread that overruns is left behind, and does not keep the program alive."""
    done: SimpleQueue[dict[str, Any]] = SimpleQueue()
    threading.Thread(target=lambda: done.put(work()), daemon=True).start()
    try:
        return done.get(timeout=seconds)
    except Empty:
        return {"failure": f"did not return within {seconds:g} s", "lost": True}


class _Server:
    """A separate process that serves the function, and is replaced if it hangs or dies."""

    def __init__(self, file: str, name: str, gives_text: bool) -> None:
        self._file = file
        # With -P, the folder of the script is not searched for the user's imports.
        self._command = [sys.executable, "-P", guarded.__file__, file, name, "text" if gives_text else "number"]
        self._process: subprocess.Popen[bytes] | None = None

    def call(self, given: Any, seconds: float) -> dict[str, Any]:
        if self._process is None:
            self._process = subprocess.Popen(self._command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0)
            if failure := self._exchange(self._process, b"", _SECONDS_TO_LOAD).get("failure"):
                raise InputError(f"{self._file} {failure}. Check it, and name it as path/to/file.py:function")
        outcome = self._exchange(self._process, json.dumps(given).encode() + b"\n", seconds)
        if outcome.get("lost"):
            self.stop()
        return outcome

    def stop(self) -> None:
        if self._process is not None:
            with self._process as process:
                process.kill()
            self._process = None

    @staticmethod
    def _exchange(process: subprocess.Popen[bytes], request: bytes, seconds: float) -> dict[str, Any]:
        def work() -> dict[str, Any]:
            with suppress(OSError, ValueError):
                if process.stdin and process.stdout:
                    process.stdin.write(request)
                    return json.loads(process.stdout.readline())
            return {"failure": "ended its process", "lost": True}

        return _within(seconds, work)
