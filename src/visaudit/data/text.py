"""Text and JSON files, in the encodings that editors and spreadsheets save."""

import codecs
import json
from pathlib import Path
from typing import Any

from visaudit.errors import InputError


def read_text(path: Path, most_bytes: int | None = None) -> str:
    try:
        if most_bytes and path.stat().st_size > most_bytes:
            raise InputError(f"{path} is over {most_bytes // 10**6} MB. Give a sample of its rows")
        data = path.read_bytes()
    except OSError as error:
        raise InputError(f"cannot read {path} ({error.strerror}). Check the path") from error
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        encodings = ["utf-16"]
    else:
        encodings = [] if b"\0" in data else ["utf-8-sig", "cp1252"]
    for encoding in encodings:
        try:
            return data.decode(encoding)
        except UnicodeDecodeError:
            continue
    raise InputError(f"{path} is not a text file. Save it as plain text in UTF-8")


def read_json(path: Path) -> Any:
    try:
        return json.loads(read_text(path))
    except json.JSONDecodeError as error:
        raise InputError(f"{path} is not valid JSON ({error.msg}, line {error.lineno}). Repair it") from error
