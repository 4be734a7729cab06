"""Language models' replies, kept in a journal or a cache so that none is paid for twice."""

from collections import Counter
from dataclasses import asdict, dataclass, field
from pathlib import Path

from visaudit.agents.messages import Chat, Reply, Request, ToolCall
from visaudit.errors import InputError
from visaudit.models.replay import as_json
from visaudit.store.cache import content_key, default_cache_folder
from visaudit.store.files import Format
from visaudit.store.journal import Journal

_FORMAT = Format("reply")


@dataclass(frozen=True)
class RecordedChat:
    """A chat model whose replies are written to a journal as they come, or read back from it."""

    journal: Journal
    name: str
    chat: Chat
    _asked: Counter[str] = field(default_factory=Counter)

    def __call__(self, request: Request, /) -> Reply:
        """Return the journal's reply to the request, or else ask the model and record its reply."""
        # Asking the same thing again gets a fresh reply, or independent runs would be copies of the first.
        self._asked[key := content_key(repr(as_json(request)))] += 1
        which = [self.name, key, self._asked[key]]
        reply = self.journal.call("reply", which, lambda: asdict(self.chat(request)), paid=True)
        return Reply(**reply | {"calls": tuple(ToolCall(**call) for call in reply["calls"])})


class ReplyCache:
    """A cache of replies to one-off questions, with a file for each model and prompt."""

    def __init__(self, folder: Path | None = None) -> None:
        self._folder = (folder or default_cache_folder()) / "replies"

    def get(self, model: str, prompt: str) -> str | None:
        """Return the model's stored reply to the prompt, or None."""
        try:
            return _FORMAT.read_json(self._path(model, prompt))["reply"]
        except InputError:  # Absent or damaged: ask again.
            return None

    def put(self, model: str, prompt: str, reply: str) -> None:
        """Store the model's reply to the prompt."""
        _FORMAT.write_json(self._path(model, prompt), {"model": model, "prompt": prompt, "reply": reply})

    def _path(self, model: str, prompt: str) -> Path:
        return self._folder / f"{content_key(model, prompt)}.json"
