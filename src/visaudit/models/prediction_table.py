"""A model that is known only by a table of its predictions."""

import os
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from visaudit.arrays import Floats
from visaudit.data.cells import record_rows
from visaudit.data.class_lists import read_class_names
from visaudit.data.class_names import output_aliases, plain_name
from visaudit.data.imageset import ImageSet
from visaudit.data.predictions import predictions_in
from visaudit.data.tables import read_rows_for
from visaudit.errors import InputError
from visaudit.models.class_model import ClassModel, as_logits
from visaudit.models.settings import ModelOptions
from visaudit.store.cache import VectorCache, content_key

_ROUNDING = 0.03
# What is written beside a prediction follows from it, and would pass for its cause.
_DERIVED = {"correct", "is_correct", "error", "wrong", "loss", "entropy", "margin"}


class _Lookup(NamedTuple):
    rows: Floats

    def run(self) -> Floats:
        return self.rows

    def seconds_left(self) -> float:
        return 0


class PredictionTable(ClassModel):
    """The scores that a model gave some photos elsewhere. It cannot score any other image.

    Attributes:
        photos: Those that have a row, without the columns that hold or follow from the predictions.
    """

    def __init__(self, source: Any, photos: ImageSet, options: ModelOptions, file_column: str | None) -> None:
        if given := sorted(options.model_dump(exclude_defaults=True).keys() - {"classes", "activation"}):
            raise InputError(f"--{given[0].replace('_', '-')} does not apply to a table of predictions. Leave it out")
        if isinstance(source, str | os.PathLike):
            table, rows = read_rows_for(Path(source), photos.samples, file_column)
        else:
            frame = source if source.index.dtype.kind == "i" else source.reset_index()
            cells = record_rows(enumerate(frame.to_dict("records"), start=1))
            table, rows = read_rows_for(Path("the data frame"), photos.samples, file_column, cells)
        self._name = str(table.path)
        if not (row_of := {s.name: row for s, row in zip(photos.samples, rows, strict=True) if row is not None}):
            raise InputError(f"{self.name} has no row for any of the photos, such as {photos.samples[0].name}")
        found = predictions_in(table, read_class_names(options.classes), photos.class_names, photos.multi_label)
        self._row_of, self._only_top, scores, names = row_of, found.only_top, found.scores, found.class_names
        are_probabilities = scores.min() >= 0 and scores.max() <= 1
        if scores.shape[1] == 1:
            if len(names) == 1:
                others = [label for label in photos.class_names if plain_name(label) != plain_name(names[0])]
                binary = len(others) == 1 and len(photos.class_names) == 2
                names = (others[0] if binary else f"not {names[0]}", names[0])
            scores = np.hstack([1 - scores if are_probabilities else 0 * scores, scores])
        totals = scores.sum(axis=1)
        if scores.min() >= 0 and np.abs(totals / 100 - 1).max() < _ROUNDING:
            scores, totals, are_probabilities = scores / 100, totals / 100, True
        if are_probabilities:
            self._independent = found.only_top or bool(np.abs(totals - 1).max() > _ROUNDING)
            self._text = "the table's probabilities"
            if options.activation not in (None, "sigmoid" if self._independent else "softmax"):
                raise InputError(f"{self.name} holds probabilities already. Leave out --activation")
        else:
            self._independent = options.activation == "sigmoid" or (photos.multi_label and not options.activation)
            applied = "a sigmoid for each class" if self._independent else "a softmax"
            self._text = f"the table's logits, through {applied}" + " (assumed; see --activation)" * (
                not options.activation
            )
        self._logits = as_logits(scores, self._independent) if are_probabilities else scores
        numbered = list(names) == list(map(str, range(len(names))))
        self.class_names = () if numbered else names
        self.aliases = output_aliases(self.class_names, scores.shape[1])
        used = {*found.columns, *_DERIVED}
        samples = tuple(
            replace(sample, columns=tuple(cell for cell in sample.columns if cell[0].lower() not in used))
            for sample in photos.samples
            if sample.name in row_of
        )
        missing = {s.name: f"it has no row in {table.path.name}" for s in photos.samples if s.name not in row_of}
        self.photos = replace(photos, samples=samples, passed_over={**photos.passed_over, **missing})

    @property
    def name(self) -> str:
        """The table's file."""
        return self._name

    @property
    def weights_hash(self) -> str:
        """A hash of the predictions."""
        return content_key(*self.class_names, self._logits.tobytes())

    @property
    def independent(self) -> bool:
        """Whether each class has a separate probability, so that they need not sum to 1."""
        return self._independent

    @property
    def scores_text(self) -> str:
        """What the table holds, in words."""
        return self._text

    @property
    def warnings(self) -> tuple[str, ...]:
        """Sentences that the reader of any result about this model should see first."""
        warning = (
            "The table scores only each photo's likeliest classes, and all but the first count as having a probability "
            "of 0. A column for each class would show smaller effects."
        )
        return (warning,) * self._only_top

    def image_pass(self, images: ImageSet, cache: VectorCache) -> _Lookup:
        """Return the logits of some of `photos`."""
        return _Lookup(self._logits[[self._row_of[sample.name] for sample in images.samples]])

    def output_logits(self, features: Floats) -> Floats:
        """Return the features, which are the logits."""
        return features
