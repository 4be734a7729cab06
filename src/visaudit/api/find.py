"""`visaudit.interpret`."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from visaudit.errors import InputError
from visaudit.settings import DEFAULT_SEED
from visaudit.store.atomic import require_writable_folder
from visaudit.store.journal import Journal
from visaudit.studies.find.result import Interpretation
from visaudit.studies.find.run import describe
from visaudit.studies.find.settings import DescribeInterpreter, DescribeSettings, Family

_DEFAULTS = DescribeSettings()


def interpret(
    function: Callable[[Any], Any] | str,
    family: Family = _DEFAULTS.family,
    *,
    interpreter: DescribeInterpreter = _DEFAULTS.interpreter,
    llm: str = _DEFAULTS.llm,
    base_url: str | None = _DEFAULTS.base_url,
    queries: int = _DEFAULTS.queries,
    span: tuple[float, float] = _DEFAULTS.span,
    call_timeout: float = _DEFAULTS.call_timeout,
    seed: int = DEFAULT_SEED,
    out: str | Path | None = None,
) -> Interpretation:
    """Describe a function of one number or one string, in words and code, by querying it.

    This is `visaudit find describe`, after FIND (Schwettmann et al. 2023). A call that raises, returns NaN or hangs
    counts as an observation, and does not end the run.

    >>> interpret(lambda x: 3 * abs(x) + 1).code
    '3*abs(x) + 1'

    Args:
        function: A callable, or `"file.py:function"`. A callable that hangs is left running in its thread. A named
            function runs in a separate process, which is stopped.
        family: What the function takes and gives: `numeric` (number to number), `strings` (text to text), `entities`
            (word to activation) or `relations` (word to word).
        interpreter: `search`, which needs no language model, or `agent`, which is one.
        llm: The agent's model, as `anthropic[:MODEL]` or `openai[:MODEL]`.
        base_url: The address of a server that speaks OpenAI's API, ending in `/v1`.
        queries: The most inputs that the interpreter may try. The check of its answer takes 64 more.
        span: The lowest and highest input to try on a numeric function.
        call_timeout: The seconds after which a call counts as hanging.
        seed: The seed of the random queries.
        out: A folder for `interpretation.json` and the agent's log. Without it, nothing is written.

    Returns:
        An object with the `description`, the `code`, any corrupted `interval`, the `observations` and a `check` of the
        answer on fresh inputs. Its `failure` says why, if there is no answer that can be checked.

    Raises:
        InputError: If an argument is out of range, the function cannot be loaded, `out` cannot be written, or the
            agent's model has no key or does not answer.
    """
    settings = DescribeSettings.from_arguments(locals())
    if type(seed) is not int or seed < 0:
        raise InputError(f"seed should be a whole number of 0 or more, not {seed!r}")
    if out is None:
        return describe(function, settings, seed, None)
    require_writable_folder(folder := Path(out))
    result = describe(function, settings, seed, Journal(folder / "log"))
    result.save(folder)
    return result
