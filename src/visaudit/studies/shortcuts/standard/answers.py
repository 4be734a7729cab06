"""Gathers a model's answers on the variants of some photos, one class at a time."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

import numpy as np
from PIL import Image

from visaudit.arrays import Bools, Floats, Ints
from visaudit.data.images import jpeg_bytes
from visaudit.edits.composite import Pixels
from visaudit.studies.shortcuts.method.photos import Scorer
from visaudit.studies.shortcuts.result import Shown

PHOTOS_PER_CLASS = 30
MOST_PASSES_PER_PHOTO = 11  # The original, seven variants of its background and three overlays.
_SHOWN_SIDE = 288


class Answers:
    """The model's likeliest output for each variant of each photo. It keeps no image but one example of each variant.

    Attributes:
        total_probabilities: For each variant, the probability of each output, summed over the photos.
        examples: Each variant of one photo of the first class.
    """

    def __init__(self, scorer: Scorer) -> None:
        self._scorer = scorer
        self._expected: list[int] = []
        self._predicted: dict[str, list[int]] = defaultdict(list)
        self.total_probabilities: dict[str, Floats] = {}
        self.examples: dict[str, Shown] = {}

    def add(self, photos: Sequence[Mapping[str, Pixels]], output: int, example: int = 0) -> None:
        """Score the variants of some photos, for which `output` is the right answer. `example` is a row to show."""
        self._expected += [output] * len(photos)
        for name, shown in photos[example].items():
            chances = self._scorer([variants[name] for variants in photos])
            self._predicted[name] += chances.argmax(axis=1).tolist()
            self.total_probabilities[name] = chances.sum(axis=0) + self.total_probabilities.get(name, 0)
            if name not in self.examples:
                jpeg = jpeg_bytes(Image.fromarray(shown), _SHOWN_SIDE)
                self.examples[name] = Shown(jpeg, int(chances[example].argmax()), float(chances[example].max()))

    @property
    def expected(self) -> Ints:
        """The right output for each photo."""
        return np.array(self._expected)

    @property
    def predicted(self) -> dict[str, Ints]:
        """For each variant, the model's output for each photo."""
        return {name: np.array(outputs) for name, outputs in self._predicted.items()}

    @property
    def right(self) -> dict[str, Bools]:
        """For each variant, whether the model is right about each photo."""
        return {name: outputs == self.expected for name, outputs in self.predicted.items()}
