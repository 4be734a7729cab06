"""What an audit needs of any model: named classes, and a probability of each for every photo."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from copy import copy
from typing import Protocol, Self

import numpy as np
from scipy.special import expit, logit, logsumexp, softmax

from visaudit.arrays import Floats
from visaudit.data.class_names import output_aliases
from visaudit.data.imageset import ImageSet
from visaudit.store.cache import VectorCache

LIKELY = 0.5  # The probability from which a class counts as given, where a photo can have several.
NEVER = -1e30  # The logit of a class with no probability. Minus infinity would turn differences into NaN.


class Pass(Protocol):
    """The work of computing a row for each of some images, which can be timed before it is done."""

    def run(self) -> Floats:
        """Return the rows, in order."""

    def seconds_left(self) -> float:
        """Estimate the time that `run` needs."""


class ClassModel(ABC):
    """A classifier, a detector or a table of predictions.

    Images give `features`, features give `logits`, and logits give `probabilities`.

    Attributes:
        class_names: The names of the classes in output order, or none if they are unknown.
        aliases: For each class, every name that it goes by.
        pools: The outputs that count as one class, by the first of them, which holds that class's score.
        label_outputs: The output of each label, once that is settled.
    """

    class_names: tuple[str, ...]
    aliases: list[tuple[str, ...]]
    pools: Mapping[int, Sequence[int]] = {}
    label_outputs: Mapping[str, int] = {}

    @property
    @abstractmethod
    def name(self) -> str:
        """The model's name, as the user gave it."""

    @property
    @abstractmethod
    def weights_hash(self) -> str:
        """A hash that tells this model from any other."""

    @property
    @abstractmethod
    def independent(self) -> bool:
        """Whether each class has a separate sigmoid, in place of one softmax."""

    @property
    @abstractmethod
    def scores_text(self) -> str:
        """How the model's outputs become probabilities, in words."""

    @property
    def preprocessing_text(self) -> str:
        """The preprocessing in words."""
        return "none"

    @property
    def weights_text(self) -> str:
        """Which of a checkpoint's weights were loaded, where it held several sets."""
        return ""

    @property
    def warnings(self) -> tuple[str, ...]:
        """Sentences that the reader of any result about this model should see first."""
        return ()

    @property
    def head_name(self) -> str | None:
        """The name of the linear head, or None if the model does not end in one."""
        return None

    @abstractmethod
    def image_pass(self, images: ImageSet, cache: VectorCache) -> Pass:
        """Return the pass that computes `features`, for a caller that wants to time it first."""

    @abstractmethod
    def output_logits(self, features: Floats) -> Floats:
        """Return the logit of each output, before any are pooled."""

    def features(self, images: ImageSet, cache: VectorCache) -> Floats:
        """Return a row for each image: the head's inputs or, with no head, the model's outputs."""
        return self.image_pass(images, cache).run()

    def logits(self, features: Floats) -> Floats:
        """Return the logits of each class, for rows of `features`.

        A pool's probability is the sum of its outputs' or, where each has a sigmoid, the highest.
        """
        logits = self.output_logits(features)
        if not self.pools:
            return logits
        pooled = logits.copy()
        for first, members in self.pools.items():
            pooled[:, members] = NEVER
            pooled[:, first] = (np.max if self.independent else logsumexp)(logits[:, members], axis=1)
        return pooled

    def probabilities(self, logits: Floats) -> Floats:
        """Return the probability of each class, for rows of `logits`."""
        logits = logits.astype(np.float64)
        return expit(logits) if self.independent else softmax(logits, axis=-1)

    def name_classes(self, names: Sequence[str]) -> None:
        """Name the outputs, in order."""
        self.class_names, self.aliases = tuple(names), output_aliases(names, len(self.aliases))

    def with_classes(self, classes: Mapping[str, Sequence[int]]) -> Self:
        """Return the same model with each label's outputs as one class, which takes the label's name."""
        twin, members = copy(self), {label: sorted(outputs) for label, outputs in classes.items()}
        twin.pools = {outputs[0]: outputs for outputs in members.values() if len(outputs) > 1}
        twin.label_outputs = {label: outputs[0] for label, outputs in members.items()}
        pooled = {output for outputs in twin.pools.values() for output in outputs}
        twin.aliases = [() if output in pooled else names for output, names in enumerate(self.aliases)]
        for label, output in reversed(twin.label_outputs.items()):
            twin.aliases[output] = (label,)
        return twin


def as_logits(probabilities: Floats, independent: bool) -> Floats:
    """Return logits that give these probabilities, through a sigmoid each or one softmax."""
    logits = logit(probabilities.clip(0, 1)) if independent else np.log(probabilities.clip(1e-30))
    return logits.clip(np.log(1e-30), -np.log(1e-30)).astype(probabilities.dtype)
