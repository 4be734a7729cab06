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
from visaudit.store.atomic import atomic_file
from visaudit.store.cache import content_key
from visaudit.store.files import Format

_FORMAT = Format("journal")


class Journal:
    def __init__(self, folder: Path, replay: bool = False) -> None:
        self.replaying = replay
        self._folder, self._log = folder, folder / "steps.jsonl"
        self._answers: dict[str, Any] = {}
        self._intact: int | None = None
        if replay and not self._log.is_file():
            raise InputError(f"there is no log in {folder} to replay. Name the --out folder of a finished run")
        if self._log.exists():
            self._read()
        self._shared = dict(self._answers)

    def branch(self, name: str) -> None:
        """Go on in a log of this name, so that processes which share the folder never write to one file."""
        self._log, self._intact = self._folder / f"steps-{name}.jsonl", None
        self._answers = dict(self._shared)
        if self._log.exists():
            self._read()

    def call(self, kind: str, request: Any, compute: Callable[[], Any], *, paid: bool) -> Any:
        """The answer to `request`, as JSON data. One that is not `paid` for is worked out afresh, unless replaying."""
        key = content_key(kind, json.dumps(request, sort_keys=True))
        if key in self._answers and (paid or self.replaying):
            return self._answers[key]
        if self.replaying:
            raise InputError(
                f"the log in {self._folder} has no '{kind}' step for this run. "
                "Replay with the same options and images, or finish the run without --replay"
            )
        self._record(kind, key, json.loads(json.dumps(compute())))
        return self._answers[key]

    def note(self, kind: str, content: Any) -> None:
        """Log a step that asks nothing of anyone."""
        if not self.replaying:
            self._record(kind, content_key(kind, json.dumps(content, sort_keys=True)), json.loads(json.dumps(content)))

    def put(self, data: bytes) -> str:
        """Keep bytes beside the log, and return the name to get them by."""
        name = content_key(data)
        path = self._folder / "data" / name
        if not path.is_file() or path.read_bytes() != data:
            with atomic_file(path) as scratch:
                scratch.write_bytes(data)
        return name

    def get(self, name: str) -> bytes:
        path = self._folder / "data" / Path(name).name
        if not path.is_file() or content_key(data := path.read_bytes()) != name:
            raise InputError(f"{path} is missing or damaged. Restore it, or start again in a new --out folder")
        return data

    def _record(self, kind: str, key: str, answer: Any) -> None:
        if key in self._answers and self._answers[key] == answer:
            return
        if not self._log.exists():
            _FORMAT.write_json(self._folder / "journal.json", {})
        with self._log.open("ab") as log:
            if self._intact is not None:
                log.truncate(self._intact)
                self._intact = None
            log.write(json.dumps({"kind": kind, "key": key, "answer": answer}).encode() + b"\n")
            log.flush()
            os.fsync(log.fileno())
        self._answers[key] = answer

    def _read(self) -> None:
        _FORMAT.read_json(self._folder / "journal.json")
        data = self._log.read_bytes()
        *lines, torn = data.split(b"\n")
        if torn:  # The run was killed in the middle of a line.
            self._intact = len(data) - len(torn)
        for number, line in enumerate(lines, start=1):
            try:
                step = json.loads(line)
                self._answers[step["key"]] = step["answer"]
            except (ValueError, KeyError, TypeError) as error:
                raise InputError(f"{self._log}, line {number}, is damaged. Delete that line and run again") from error
