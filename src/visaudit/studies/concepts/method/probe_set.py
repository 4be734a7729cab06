"""A probe set as the methods see it: its concepts and split, a model's outputs, and a detector for each concept."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from visaudit.arrays import Bools, Floats, Ints, unit_rows
from visaudit.errors import InputError, unknown_name
from visaudit.stats.measures import auc
from visaudit.stats.probes import fit_concept_probes
from visaudit.studies.concepts.settings import ConceptsSettings

MIN_ROWS, MIN_EXAMPLES, MIN_PREDICTED, MIN_TEST = 100, 10, 6, 20
OTHER = -1  # A class that is unknown, or not among those explained.
C_GRID = (0.001, 0.005, 0.01, 0.05, 0.1, 0.5, 1.0, 5.0)  # Values of C, the inverse of a penalty's strength.


@dataclass(frozen=True)
class Detectors:
    """A linear detector for each concept, on the model's features. Its weights are the concept's vector."""

    vectors: Floats  # Concepts × features, at unit length.
    logits: Floats  # All rows × concepts.


def fit_detectors(features: Floats, concepts: Bools, train: Ints, validation: Ints) -> Detectors:
    """Fit a logistic regression to each concept, with the C of its best validation AUC.

    A concept that has no validation AUC takes the C that is best on average.
    """
    probes = [fit_concept_probes(features[train], concepts[train], c, one_scale=True) for c in C_GRID]
    aucs = np.array([defined_auc(probe.logits(features[validation]), concepts[validation]) for probe in probes])
    known = np.isfinite(aucs[0])
    best = np.where(known, aucs.argmax(axis=0), aucs[:, known].sum(axis=1).argmax())
    weights = np.array([probes[choice].weights[:, column] for column, choice in enumerate(best)]) / probes[0].scale
    bias = np.array([probes[choice].bias[column] for column, choice in enumerate(best)])
    return Detectors(unit_rows(weights), (features - probes[0].mean) @ weights.T + bias)


def defined_auc(scores: Floats, truth: Bools) -> Floats:
    """Return each column's AUC, or NaN for a column that has only one kind of row."""
    with np.errstate(invalid="ignore", divide="ignore"):
        return auc(scores, truth)


class Split(NamedTuple):
    """The row numbers for training, validation and testing."""

    train: Ints
    validation: Ints
    test: Ints

    def within(self, keep: Bools) -> "Split":
        """Return the split of only the rows that `keep` marks."""
        return Split(*(rows[keep[rows]] for rows in self))


class Regions(NamedTuple):
    """A model's feature maps and the concepts' masks, for NetDissect."""

    maps: Floats  # Rows × units × height × width.
    masks: Callable[[int], dict[str, Bools]]  # A row's concepts, each on one grid over what the model saw.


@dataclass(frozen=True)
class Task:
    """A choice among classes that is to be explained. `split` has only the rows that are predicted as one of them."""

    class_names: tuple[str, ...]
    outputs: Ints  # The model's, for each class. Of a coarser task, each class's own index.
    logits: Floats
    predicted: Ints
    split: Split

    @property
    def class_count(self) -> int:
        """The number of classes."""
        return len(self.class_names)

    def targets(self, rows: Ints) -> Bools:
        """Return the model's predictions on some rows, one-hot."""
        return self.predicted[rows, None] == np.arange(self.class_count)

    def agrees(self, logits: Floats, rows: Ints) -> Bools:
        """Return whether an explanation's logits, given for all rows, pick the model's class on each of `rows`."""
        return logits[rows].argmax(axis=1) == self.predicted[rows]

    def majority_agrees(self) -> Bools:
        """Return whether the commonest class, which needs no concepts, is the model's choice on each test row."""
        return self.predicted[self.split.test] == np.bincount(self.predicted[self.split.train]).argmax()


@dataclass(frozen=True)
class ConceptLabels:
    """A probe set's concepts and split, before any model has seen it. Concepts are sorted, so order cannot matter."""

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
        """Split the rows, set aside the withheld and unusable concepts, and refuse a set that is too small."""
        if len(truth) < MIN_ROWS:
            raise InputError(f"'{name}' has {len(truth)} images. Give at least {MIN_ROWS}; a thousand is better")
        if twice := [concept for concept in set(names) if list(names).count(concept) > 1]:
            raise InputError(f"'{name}' has two concepts called '{min(twice)}'. Rename one")
        split, columns = _split(len(truth), train, np.random.default_rng(seed)), dict(zip(names, truth.T, strict=True))
        if unknown := [concept for concept in settings.withhold if concept not in columns]:
            raise unknown_name(f"concept to withhold from '{name}':", unknown[0], sorted(names))
        withheld = {concept: columns.pop(concept) for concept in sorted(set(settings.withhold))}
        reasons = {
            concept: _why_unusable(columns[concept], split, settings.min_prevalence) for concept in sorted(columns)
        }
        kept = tuple(concept for concept, why in reasons.items() if not why)
        if len(kept) < 2:
            raise InputError(
                f"'{name}' has {len(kept)} usable concepts of {len(columns)}, and two are needed. Each must be present "
                f"in {MIN_EXAMPLES} training images and absent from as many: label more images"
            )
        skipped = {concept: why for concept, why in reasons.items() if why}
        return cls(name, split, kept, np.column_stack([columns[concept] for concept in kept]), withheld, skipped)

    def only(self, names: Sequence[str]) -> Self:
        """Return the same probe set with only the named concepts."""
        columns = [self.concept_names.index(name) for name in names]
        return replace(self, concept_names=tuple(names), concepts=self.concepts[:, columns])


@dataclass(frozen=True)
class ProbeSet(ConceptLabels):
    """Concept labels together with a model's outputs on the same images.

    `features` and `weight` are the input and the weights of the model's linear head. Without one, both are empty.
    """

    features: Floats
    weight: Floats
    logits: Floats
    task: Task
    classes: Ints  # Each row's true class, as one of the model's outputs.
    regions: Regions | None

    @cached_property
    def detectors(self) -> Detectors:
        """The concepts' detectors, which are fitted on first use."""
        return fit_detectors(self.features, self.concepts, self.split.train, self.split.validation)

    @cached_property
    def scaled_features(self) -> Floats:
        """The features, centred and all divided by one number, which keeps the angles between directions."""
        centred = self.features - self.features[self.split.train].mean(axis=0)
        return (centred / (centred[self.split.train].std() or 1)).astype(np.float32)

    def halves(self, rng: np.random.Generator) -> tuple[Self, Self]:
        """Return two probe sets that differ by chance alone, with each predicted class shared evenly."""
        first = np.zeros(len(self.concepts), dtype=bool)
        for rows in self.split:
            first[rows[np.lexsort((rng.random(len(rows)), self.task.predicted[rows]))][::2]] = True
        one, other = (
            replace(self, split=self.split.within(keep), task=replace(self.task, split=self.task.split.within(keep)))
            for keep in (first, ~first)
        )
        return one, other


def explained_task(labels: ConceptLabels, logits: Floats, class_names: Sequence[str], most: int) -> Task:
    """Return the task among the classes that the model predicts often enough to fit, up to `most` of them."""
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
    """Return each value's index in a sorted array, or `OTHER` if it is not there."""
    return np.where(np.isin(values, among), np.searchsorted(among, values), OTHER)


def _split(count: int, train: Bools | None, rng: np.random.Generator) -> Split:
    """Test on the data's test rows if it has enough, or else on a fifth. Validate on a quarter of the rest."""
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
