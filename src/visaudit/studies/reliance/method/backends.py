"""The interfaces of the models that the agent uses."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np

from visaudit.agents.messages import Chat
from visaudit.arrays import Floats
from visaudit.data.imageset import Box, Sample
from visaudit.edits.regions import Region


class ImageTextEncoder(Protocol):
    """A model that embeds images and texts in one space, as vectors of unit length."""

    def images(self, samples: Sequence[Sample], /) -> Floats:
        """Return an embedding for each image."""

    def thumbnails(self, samples: Sequence[Sample], /) -> Floats:
        """Return a small copy of each image, as images × rows × columns × channels."""

    def texts(self, phrases: Sequence[str], /) -> Floats:
        """Return an embedding for each phrase."""


class NoMask(NamedTuple):
    """The reason that an object has no mask that an edit could use."""

    reason: str


# The model under audit, as a function from images to one score each.
Scorer = Callable[[Sequence[Sample]], Floats]
# These two take a seed, and give None where the image is withheld.
Generator = Callable[[str, int], Sample | None]
Editor = Callable[[Sample, str, int], Sample | None]
# Finds the boxes of a named object in an image.
Locator = Callable[[Sample, str], Sequence[Box]]
# Outlines a named object in an image, given its boxes or none.
Masker = Callable[[Sample, str, Sequence[Box]], Region | NoMask]
# Answers a question about some images.
Describer = Callable[[str, Sequence[Sample]], str]


@dataclass(frozen=True)
class Backends:
    """The models that one run may call. Each is optional.

    Without a `scorer`, only the photos' scores are known, so no new image can be tried. `chat` is the reasoner's
    language model. It also describes images, unless `describer` or `describer_chat` does. Without a `masker`, no edit
    can tell an object from its background.
    """

    scorer: Scorer | None = None
    chat: Chat | None = None
    generator: Generator | None = None
    editor: Editor | None = None
    locator: Locator | None = None
    describer: Describer | None = None
    describer_chat: Chat | None = None
    masker: Masker | None = None

    @property
    def only_photos(self) -> bool:
        """Whether every hypothesis comes from the vocabulary and the photos, so that the search is a fixed one."""
        return not (self.chat or self.generator or self.describer or self.describer_chat)

    def scores(self, samples: Sequence[Sample]) -> Floats:
        """Return the audited model's score for each image. There must be a `scorer`."""
        assert self.scorer is not None
        return self.scorer(samples) if samples else np.zeros(0)
