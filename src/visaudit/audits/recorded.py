"""Each kind of back end, with its answers written to a journal as they come, or read back from it."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, field, is_dataclass
from typing import Any

import numpy as np
from PIL import Image

from visaudit.agents.messages import Chat, Reply, Request, ToolCall
from visaudit.arrays import Floats
from visaudit.data.encoding import as_sample
from visaudit.data.imageset import Sample
from visaudit.store.cache import content_key
from visaudit.store.journal import Journal

_LARGEST_KEPT = 512


def plain(value: Any) -> Any:
    """As JSON data, with each image standing as the hash of its content."""
    if isinstance(value, Sample):
        return {"image": value.key()}
    if is_dataclass(value):
        return {name: plain(own) for name, own in vars(value).items()}
    return [plain(own) for own in value] if isinstance(value, list | tuple) else value


def recorded_array(journal: Journal, kind: str, request: Any, compute: Callable[[], Floats]) -> Floats:
    def stored() -> dict[str, Any]:
        values = np.ascontiguousarray(compute())
        return {"data": journal.put(values.tobytes()), "type": values.dtype.str, "shape": values.shape}

    answer = journal.call(kind, plain(request), stored, paid=False)
    return np.frombuffer(journal.get(answer["data"]), answer["type"]).reshape(answer["shape"])


def recorded_image(journal: Journal, kind: str, request: Any, make: Callable[[], Image.Image | None]) -> Sample | None:
    def stored() -> str | None:
        if (image := make()) is None:
            return None
        image.thumbnail((_LARGEST_KEPT, _LARGEST_KEPT))
        return journal.put(as_sample(image).content())

    name = journal.call(kind, plain(request), stored, paid=True)
    return name and Sample("a new image", journal.get(name))


@dataclass(frozen=True)
class RecordedChat:
    journal: Journal
    name: str
    chat: Chat
    _asked: Counter[str] = field(default_factory=Counter)

    def __call__(self, request: Request, /) -> Reply:
        # Asking the same thing again gets a fresh reply, or independent runs would be copies of the first.
        self._asked[key := content_key(repr(plain(request)))] += 1
        which = [self.name, key, self._asked[key]]
        reply = self.journal.call("reply", which, lambda: asdict(self.chat(request)), paid=True)
        return Reply(**reply | {"calls": tuple(ToolCall(**call) for call in reply["calls"])})


def recorded_scores(
    journal: Journal, name: str, subject: Callable[[Sequence[Sample]], Floats]
) -> Callable[[Sequence[Sample]], Floats]:
    """Outside a replay the subject is asked again, since its weights or code may have changed."""
    return lambda samples: np.array(
        journal.call("scores", plain([name, samples]), lambda: subject(samples).tolist(), paid=False), dtype=float
    )
