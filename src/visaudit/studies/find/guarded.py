"""Calls a user's function so that whatever it does is an observation.

Run as a script, this file serves one function over its standard streams. It imports only the standard library, so
that starting again after a hang is quick.
"""

import json
import os
import runpy
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

_LONGEST_TEXT = 10_000


def outcome(function: Callable[[Any], Any], given: Any, gives_text: bool) -> dict[str, Any]:
    """Call the function on one input, and return its `value`, or its `failure` in words."""
    try:
        value = function(given)
        if gives_text and isinstance(value, str):
            return {"value": _printable(value[:_LONGEST_TEXT])}
        if not gives_text and hasattr(value, "__float__") and "complex" not in str(getattr(value, "dtype", "")):
            return {"value": float(value.item() if hasattr(value, "item") else value)}
        return {"failure": f"returned {type(value).__name__} in place of {'text' if gives_text else 'a number'}"}
    except (Exception, SystemExit) as error:
        return {"failure": _raised(error)}


def _raised(error: BaseException) -> str:
    message = _printable(" ".join(str(error).split())[:100])
    return f"raised {type(error).__name__}" + f" ({message})" * bool(message)


def _printable(text: str) -> str:
    return text.encode(errors="replace").decode()


def _serve(file: str, name: str, gives_text: bool) -> None:
    # The function may print, or read its input, without disturbing the exchange.
    requests, replies = os.fdopen(os.dup(0)), os.fdopen(os.dup(1), "w", buffering=1)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    sys.argv, sys.path[:0] = [file], [str(Path(file).resolve().parent)]
    try:
        function = runpy.run_path(file).get(name)
    except (Exception, SystemExit) as error:
        print(json.dumps({"failure": _raised(error)}), file=replies)
        return
    print(json.dumps({} if callable(function) else {"failure": f"has no function '{name}'"}), file=replies)
    for line in requests:
        print(json.dumps(outcome(function, json.loads(line), gives_text)), file=replies)  # type: ignore[arg-type]


if __name__ == "__main__":
    _serve(sys.argv[1], sys.argv[2], sys.argv[3] == "text")
