"""A model's outputs on one probe set, with its concepts, its split and the classes that can be explained."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from visaudit.arrays import Bools, Floats, Ints
from visaudit.errors import InputError, unknown_name
from visaudit.studies.concepts.method.detectors import Detectors, fit_detectors
from visaudit.studies.concepts.settings import ConceptsSettings

MIN_ROWS, MIN_EXAMPLES, MIN_PREDICTED, MIN_TEST = 100, 10, 6, 20
OTHER = -1  # A class that is unknown, or not among those explained.


class Split(NamedTuple):
    train: Ints
    validation: Ints
    test: Ints

    def within(self, keep: Bools) -> "Split":
        return Split(*(rows[keep[rows]] for rows in self))


class Regions(NamedTuple):
    maps: Floats  # Rows × units × height × width.
    masks: Callable[[int], dict[str, Bools]]  # A row's concepts, each on one grid over what the model saw.


@dataclass(frozen=True)
class Task:
    """A choice among classes. `split` has only the rows that are predicted as one of them."""

    class_names: tuple[str, ...]
    outputs: Ints  # The model's, for each class. Of a coarser task, each class's own index.
    logits: Floats
    predicted: Ints
    split: Split

    @property
    def ways(self) -> int:
        return len(self.class_names)

    def targets(self, rows: Ints) -> Bools:
        return self.predicted[rows, None] == np.arange(self.ways)

    def agrees(self, logits: Floats, rows: Ints) -> Bools:
        """Fidelity, row by row, of logits for all the rows."""
        return logits[rows].argmax(axis=1) == self.predicted[rows]

    def commonest_agrees(self) -> Bools:
        """The test fidelity of an explanation with no concepts."""
        return self.predicted[self.split.test] == np.bincount(self.predicted[self.split.train]).argmax()


@dataclass(frozen=True)
class Labels:
    """What a probe set says, before any model has seen it. Concepts are sorted, so their order cannot matter."""

    name: str
    split: Split
    concept_names: tuple[str, ...]
    concepts: Bools
    withheld: dict[str, Bools]
    skipped: dict[str, str]  # Why each of the other concepts cannot be used.

    @classmethod
    def build(
        cls, name: str, names: Sequence[str], truth: Bools, train: Bools | None, settings: ConceptsSettings, seed: int
    ) -> Self:
        if len(truth) < MIN_ROWS:
            raise InputError(f"'{name}' has {len(truth)} images. Give at least {MIN_ROWS}; a thousand is better")
        if twice := [own for own in set(names) if list(names).count(own) > 1]:
            raise InputError(f"'{name}' has two concepts called '{min(twice)}'. Rename one")
        split, columns = _split(len(truth), train, np.random.default_rng(seed)), dict(zip(names, truth.T, strict=True))
        if unknown := [own for own in settings.withhold if own not in columns]:
            raise unknown_name(f"concept to withhold from '{name}':", unknown[0], sorted(names))
        withheld = {own: columns.pop(own) for own in sorted(set(settings.withhold))}
        reasons = {own: _why_unusable(columns[own], split, settings.min_prevalence) for own in sorted(columns)}
        kept = tuple(own for own, why in reasons.items() if not why)
        if len(kept) < 2:
            raise InputError(
                f"'{name}' has {len(kept)} usable concepts of {len(columns)}, and two are needed. Each must be present "
                f"in {MIN_EXAMPLES} training images and absent from as many: label more images"
            )
        skipped = {own: why for own, why in reasons.items() if why}
        return cls(name, split, kept, np.column_stack([columns[own] for own in kept]), withheld, skipped)

    def only(self, names: Sequence[str]) -> Self:
        columns = [self.concept_names.index(name) for name in names]
        return replace(self, concept_names=tuple(names), concepts=self.concepts[:, columns])


@dataclass(frozen=True)
class ProbeSet(Labels):
    """`features` and `weight` are the input and the weights of the model's linear head. Without one, both are empty."""

    features: Floats
    weight: Floats
    logits: Floats
    task: Task
    classes: Ints  # Each row's true class, as one of the model's outputs.
    regions: Regions | None

    @cached_property
    def detectors(self) -> Detectors:
        return fit_detectors(self.features, self.concepts, self.split.train, self.split.validation)

    @cached_property
    def scaled_features(self) -> Floats:
        """Centred, and all divided by one number, which keeps the angles between directions."""
        centred = self.features - self.features[self.split.train].mean(axis=0)
        return (centred / (centred[self.split.train].std() or 1)).astype(np.float32)

    def halves(self, rng: np.random.Generator) -> tuple[Self, Self]:
        """Two probe sets that differ by chance alone, with each predicted class shared evenly."""
        first = np.zeros(len(self.concepts), dtype=bool)
        for rows in self.split:
            first[rows[np.lexsort((rng.random(len(rows)), self.task.predicted[rows]))][::2]] = True
        one, other = (
            replace(self, split=self.split.within(keep), task=replace(self.task, split=self.task.split.within(keep)))
            for keep in (first, ~first)
        )
        return one, other


def explained_task(labels: Labels, logits: Floats, class_names: Sequence[str], most: int) -> Task:
    """The classes that the model predicts often enough to fit."""
    chosen = logits.argmax(axis=1)
    counts = np.bincount(chosen[labels.split.train], minlength=logits.shape[1])
    outputs = np.sort(np.argsort(-counts, kind="stable")[: min(most, int((counts >= MIN_PREDICTED).sum()))])
    predicted = positions(chosen, outputs)
    split = labels.split.within(predicted != OTHER)
    if len(outputs) < 2 or min(map(len, split)) < MIN_EXAMPLES:
        raise InputError(
            f"on '{labels.name}' the model predicts {len(outputs)} class(es) for {MIN_PREDICTED} or more training "
            f"images, with {len(split.test)} test images, which leaves no choice to explain. Give more images of "
            "the model's own classes"
        )
    return Task(tuple(class_names[output] for output in outputs), outputs, logits[:, outputs], predicted, split)


def positions(values: Ints, among: Ints) -> Ints:
    """Each value's index in a sorted array, or OTHER."""
    return np.where(np.isin(values, among), np.searchsorted(among, values), OTHER)


def _split(count: int, train: Bools | None, rng: np.random.Generator) -> Split:
    """The data's own test rows if it has enough, or else a fifth. A quarter of the rest is for validation."""
    order = rng.permutation(count)
    if train is None or (~train).sum() < MIN_TEST or train.sum() < MIN_ROWS - MIN_TEST:
        train = np.isin(np.arange(count), order[count // 5 :])
    rest = order[train[order]]
    return Split(np.sort(rest[len(rest) // 4 :]), np.sort(rest[: len(rest) // 4]), np.flatnonzero(~train))


def _why_unusable(present: Bools, split: Split, min_prevalence: float) -> str:
    count, rows = int(present[split.train].sum()), len(split.train)
    if count < max(MIN_EXAMPLES, min_prevalence * rows):
        return f"too rare: in {count} of {rows} training images"
    if rows - count < MIN_EXAMPLES:
        return f"too common: in {count} of {rows} training images"
    return "" if 0 < present[split.test].sum() < len(split.test) else "constant in the test images"
