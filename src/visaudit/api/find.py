"""`visaudit.interpret`."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, Literal

from visaudit.errors import InputError
from visaudit.studies.find.method.own import Interpretation
from visaudit.studies.find.own_function import interpret_own
from visaudit.studies.find.settings import Family, OwnFunction


def interpret(
    function: Callable[[Any], Any] | str,
    family: Family = "numeric",
    *,
    interpreter: Literal["search", "agent"] = "search",
    llm: str = "anthropic",
    base_url: str | None = None,
    queries: int = 200,
    span: tuple[float, float] = (-128.0, 128.0),
    call_timeout: float = 2.0,
    seed: int = 0,
    out: str | Path | None = None,
) -> Interpretation:
    """Describe a function of one number or one string, in words and code, by querying it.

    >>> interpret(lambda x: 3 * abs(x) + 1).code
    '3*abs(x) + 1'

    A call that raises, returns NaN or takes over `call_timeout` seconds is an observation. A callable that hangs is
    left running in its thread. Name the function as `"file.py:function"` to have it run in a process, and stopped.
    """
    settings = OwnFunction.from_arguments(locals())
    if type(seed) is not int or seed < 0:
        raise InputError(f"seed should be a whole number of 0 or more, not {seed!r}")
    return interpret_own(function, settings, seed, None if out is None else Path(out))
