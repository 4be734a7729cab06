"""Language models' replies, kept so that nothing is paid for twice."""

from pathlib import Path

from visaudit.errors import InputError
from visaudit.store.cache import content_key, default_cache_folder
from visaudit.store.files import Format

_FORMAT = Format("reply")


class ReplyCache:
    def __init__(self, folder: Path | None = None) -> None:
        self._folder = (folder or default_cache_folder()) / "replies"

    def get(self, model: str, prompt: str) -> str | None:
        try:
            return _FORMAT.read_json(self._path(model, prompt))["reply"]
        except InputError:  # Absent or damaged: ask again.
            return None

    def put(self, model: str, prompt: str, reply: str) -> None:
        _FORMAT.write_json(self._path(model, prompt), {"model": model, "prompt": prompt, "reply": reply})

    def _path(self, model: str, prompt: str) -> Path:
        return self._folder / f"{content_key(model, prompt)}.json"
