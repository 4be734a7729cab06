"""Lets a console of any encoding show all that the commands print."""

import codecs
import io
import sys

_PLAIN = {"–": "-", "−": "-", "×": "x", "α": "alpha", "ℓ": "l", "±": "+/-", "≤": "<=", "≥": ">=", "→": "->", "…": "..."}
_HANDLER = "visaudit.plain"


def tolerate_any_encoding() -> None:
    """Have the standard streams spell out a character that they cannot encode, instead of failing."""
    codecs.register_error(_HANDLER, _spelled_out)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors=_HANDLER)


def _spelled_out(error: UnicodeError) -> tuple[str, int]:
    if not isinstance(error, UnicodeEncodeError):
        raise error
    character = error.object[error.start]
    return _PLAIN.get(character, ascii(character)[1:-1]), error.start + 1
