"""A run's log: one JSON line per step, on disk before the next step starts.

Running again over the same log takes each paid-for answer from it, which resumes a killed run. Replaying
takes every answer from it, and so needs no model, key or network.
"""

import json
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

from visaudit.errors import InputError
from visaudit.store.atomic import Files, write_file
from visaudit.store.cache import content_key
from visaudit.store.files import Format
from visaudit.store.ownership import is_stamped, set_aside

_FORMAT, _HEADER = Format("journal"), "journal.json"


class Journal:
    """The answers that a run's models gave, by request. Without a folder it is kept in memory, as `files`."""

    def __init__(self, folder: Path | None = None, replay: bool = False) -> None:
        self.replaying = replay
        self._folder, self._log = folder, "steps.jsonl"
        self._in_memory: dict[str, bytearray] = {}
        self._answers: dict[str, Any] = {}
        self._intact: int | None = None
        if replay and not (folder and (folder / self._log).is_file()):
            raise InputError(f"there is no log in {folder} to replay. Name the --out folder of a finished run")
        self._read()
        self._shared = dict(self._answers)

    def branch(self, name: str) -> None:
        """Go on in a log of this name, so that processes which share the folder never write to one file."""
        self._log, self._intact = f"steps-{name}.jsonl", None
        self._answers = dict(self._shared)
        self._read()

    def call(self, kind: str, request: Any, compute: Callable[[], Any], *, paid: bool) -> Any:
        """Return the answer to `request` as JSON data, from the log or from `compute`.

        A logged answer is reused if it was `paid` for. Any other is computed afresh, except in a replay.
        """
        key = _key(kind, request)
        if key in self._answers and (paid or self.replaying):
            return self._answers[key]
        if self.replaying:
            raise InputError(
                f"the log in {self._folder} has no '{kind}' step for this run. "
                "Replay with the same options and images, or finish the run without --replay"
            )
        self._record(kind, key, json.loads(json.dumps(compute())))
        return self._answers[key]

    def has(self, kind: str, request: Any) -> bool:
        """Return whether the log holds an answer to `request`."""
        return _key(kind, request) in self._answers

    def note(self, kind: str, content: Any) -> None:
        """Log a step that needs no answer."""
        if not self.replaying:
            self._record(kind, _key(kind, content), json.loads(json.dumps(content)))

    def put(self, data: bytes) -> str:
        """Keep bytes beside the log, and return the name to get them by."""
        name = content_key(data)
        if self._stored(f"data/{name}") != data:
            self._write(f"data/{name}", data)
        return name

    def get(self, name: str) -> bytes:
        """Return the bytes that `put` kept under a name."""
        file = f"data/{Path(name).name}"
        if (data := self._stored(file)) is None or content_key(data) != name:
            path = Path(self._folder or "", file)
            raise InputError(f"{path} is missing or damaged. Restore it, or start again in a new --out folder")
        return data

    def files(self) -> Files:
        """Return what a journal in memory would have written to its folder. Once written, it can be replayed."""
        return {name: bytes(content) for name, content in self._in_memory.items()}

    def _stored(self, name: str) -> bytes | None:
        if self._folder is None:
            return bytes(self._in_memory[name]) if name in self._in_memory else None
        return (self._folder / name).read_bytes() if (self._folder / name).is_file() else None

    def _write(self, name: str, content: bytes) -> None:
        if self._folder is None:
            self._in_memory[name] = bytearray(content)
        else:
            write_file(self._folder / name, content)

    def _record(self, kind: str, key: str, answer: Any) -> None:
        if key in self._answers and self._answers[key] == answer:
            return
        if not ((self._folder / self._log).exists() if self._folder else self._log in self._in_memory):
            if self._folder and (header := self._folder / _HEADER).exists() and not is_stamped(header):
                set_aside([header])
            self._write(_HEADER, _FORMAT.json_bytes({}))
        self._append(json.dumps({"kind": kind, "key": key, "answer": answer}).encode() + b"\n")
        self._answers[key] = answer

    def _append(self, line: bytes) -> None:
        if self._folder is None:
            self._in_memory.setdefault(self._log, bytearray()).extend(line)
            return
        with (self._folder / self._log).open("ab") as log:
            if self._intact is not None:
                log.truncate(self._intact)
                self._intact = None
            log.write(line)
            log.flush()
            os.fsync(log.fileno())

    def _read(self) -> None:
        if (data := self._stored(self._log)) is None:
            return
        if self._folder:
            _FORMAT.read_json(self._folder / _HEADER)
        *lines, torn = data.split(b"\n")
        if torn:  # The run was killed in the middle of a line.
            self._intact = len(data) - len(torn)
        for number, line in enumerate(lines, start=1):
            try:
                step = json.loads(line)
                self._answers[step["key"]] = step["answer"]
            except (ValueError, KeyError, TypeError) as error:
                path = Path(self._folder or "", self._log)
                raise InputError(f"{path}, line {number}, is damaged. Delete that line and run again") from error


def _key(kind: str, request: Any) -> str:
    return content_key(kind, json.dumps(request, sort_keys=True))
