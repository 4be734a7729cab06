"""The one reader for users' text and JSON files, in the encodings that editors and spreadsheets save."""

import json
import logging
from pathlib import Path
from typing import Any

from bs4.dammit import UnicodeDammit

from visaudit.errors import InputError

_ENCODINGS = ("utf-8", "cp1252", "utf-16le", "utf-16be")

logging.getLogger("bs4.dammit").setLevel(logging.ERROR)  # Its warning about undecodable bytes repeats our error.


def read_text(path: Path, max_bytes: int | None = None) -> str:
    """Return the text of a file in UTF-8, Windows-1252, or UTF-16 with a byte-order mark."""
    try:
        if max_bytes and path.stat().st_size > max_bytes:
            raise InputError(f"{path} is over {max_bytes // 10**6} MB. Give a sample of its rows")
        data = path.read_bytes()
    except OSError as error:
        raise InputError(f"cannot read {path} ({error.strerror}). Check the path") from error
    # This tries a byte-order mark and then these encodings, in order. Statistical detectors misread short files.
    decoded = UnicodeDammit(data, user_encodings=["utf-8", "cp1252"])
    text = decoded.unicode_markup or ""
    if text and (
        decoded.original_encoding not in _ENCODINGS or decoded.contains_replacement_characters or "\0" in text
    ):
        raise InputError(f"{path} is not a text file. Save it as plain text in UTF-8")
    return text


def read_json(path: Path) -> Any:
    """Return the content of a JSON file in any encoding that `read_text` reads."""
    try:
        return json.loads(read_text(path))
    except json.JSONDecodeError as error:
        raise InputError(f"{path} is not valid JSON ({error.msg}, line {error.lineno}). Repair it") from error
