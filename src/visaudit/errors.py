"""The errors that users are expected to see."""

import difflib
from collections.abc import Iterable

_IN_WORDS = "\u00a0\u202f\u3000\u200c\u200d"  # Spaces and joiners of ordinary writing, which Python calls unprintable.


class InputError(ValueError):
    """A fault that the user can put right. The message is one line that names the cause and the fix."""

    def __str__(self) -> str:
        return for_terminal(super().__str__())  # It quotes the user's names, and a traceback prints it too.


class CheckError(Exception):
    """A run finished, but its results are not the ones known to be right."""


def unknown_name(what: str, name: str, known: Iterable[str]) -> InputError:
    """Return the error for a name that is not among `known`, with the nearest match if there is one."""
    names = list(known)
    nearest = difflib.get_close_matches(name, names, n=1)
    hint = f" Did you mean '{nearest[0]}'?" if nearest else ""
    listed = ", ".join(names[:20]) + (", ..." if len(names) > 20 else "")
    return InputError(f"unknown {what} '{name}'.{hint} Choose from: {listed or '(none)'}")


def missing_extra(what: str, extra: str, packages: str) -> InputError:
    """Return the error that says which optional packages `what` needs, and how to install them."""
    return InputError(
        f"{what} needs the '{extra}' extra. Install it: pip install {packages} "
        f'(or, in a clone, pip install ".[{extra}]")'
    )


def first_line(error: BaseException) -> str:
    """Return the first line of a library's error, cut down to fit inside one of our messages."""
    lines = str(error).strip().splitlines()
    return lines[0][:200].rstrip(". ") if lines else type(error).__name__


def on_one_line(text: str) -> str:
    """Return the text with its control characters escaped, so that a terminal does not obey them."""
    return "".join(c if c.isprintable() or c in _IN_WORDS else repr(c)[1:-1] for c in text)


def for_terminal(text: str) -> str:
    """Return the text with every control character escaped, except the ends of its lines."""
    return "\n".join(map(on_one_line, text.split("\n")))
