"""A language model whose replies are written to a journal as they come, or read back from it."""

from collections import Counter
from dataclasses import asdict, dataclass, field

from visaudit.agents.messages import Chat, Reply, Request, ToolCall
from visaudit.models.replay import as_json
from visaudit.store.cache import content_key
from visaudit.store.journal import Journal


@dataclass(frozen=True)
class RecordedChat:
    journal: Journal
    name: str
    chat: Chat
    _asked: Counter[str] = field(default_factory=Counter)

    def __call__(self, request: Request, /) -> Reply:
        # Asking the same thing again gets a fresh reply, or independent runs would be copies of the first.
        self._asked[key := content_key(repr(as_json(request)))] += 1
        which = [self.name, key, self._asked[key]]
        reply = self.journal.call("reply", which, lambda: asdict(self.chat(request)), paid=True)
        return Reply(**reply | {"calls": tuple(ToolCall(**call) for call in reply["calls"])})
