"""The agent's exchangeable parts, and all that it may ask of each."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from visaudit.agents.messages import Chat
from visaudit.arrays import Floats
from visaudit.data.imageset import Box, Sample


class ImageTextEncoder(Protocol):
    """An image–text model. Both kinds of embedding have unit length."""

    def images(self, samples: Sequence[Sample], /) -> Floats: ...

    def thumbnails(self, samples: Sequence[Sample], /) -> Floats: ...

    def texts(self, phrases: Sequence[str], /) -> Floats: ...


Scorer = Callable[[Sequence[Sample]], Floats]
# These two take a seed, and give None where the image is withheld.
Generator = Callable[[str, int], Sample | None]
Editor = Callable[[Sample, str, int], Sample | None]
Locator = Callable[[Sample, str], Sequence[Box]]
Describer = Callable[[str, Sequence[Sample]], str]


@dataclass(frozen=True)
class Backends:
    """With no `subject`, only the photos' own scores are known, so no new image can be tried.

    `chat` is the reasoner's language model. It also describes images, unless `describer` or `describer_chat` does.
    """

    subject: Scorer | None = None
    chat: Chat | None = None
    generator: Generator | None = None
    editor: Editor | None = None
    locator: Locator | None = None
    describer: Describer | None = None
    describer_chat: Chat | None = None

    def scores(self, samples: Sequence[Sample]) -> Floats:
        assert self.subject is not None
        return self.subject(samples) if samples else np.zeros(0)
