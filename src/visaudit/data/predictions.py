"""The reader of a table of predictions that were made elsewhere."""

import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from visaudit.arrays import Floats
from visaudit.data.cells import TABLE_SUFFIXES
from visaudit.data.class_names import plain_name
from visaudit.data.tables import OTHER_NAMES, Table, number_in, plain
from visaudit.errors import InputError

_SCORE = r"p|pred(iction)?|prob(a|s|abilit(y|ies))?|score|logit|conf(idence)?"
_OF_CLASS = re.compile(
    rf"(?:{_SCORE})(?: of |[\s_:.-]+|(?=[0-9]))(?P<name>.+)|(?P<first>.+?)[\s_:.-]+(?:{_SCORE})", re.I
)
_PREDICTED = re.compile(r"y?pred(icted|iction)?(class|label)?|yhat|top1")
_CONFIDENCE = re.compile(rf"y?(pred(icted|iction)?|top1|max)?({_SCORE})|output")
_TRUTH = {"class", *OTHER_NAMES["class"], "target", "truth", "true", "ytrue", "truelabel", "groundtruth", "y"}
_ROUNDING = 0.03


class Predictions(NamedTuple):
    """A score for each row of the table and each class.

    Attributes:
        class_names: The name of each column of `scores`. A single column has none, unless the user names it.
        scores: Probabilities or logits.
        columns: The table's columns that they came from.
        only_top: Whether the table gives only the predicted class, so that every other has a score of 0.
    """

    class_names: tuple[str, ...]
    scores: Floats
    columns: Sequence[str]
    only_top: bool = False


def is_table(model: object) -> bool:
    """Return whether what the user gave as a model is a table's file, or a data frame."""
    if isinstance(model, str | os.PathLike):
        return Path(model).suffix.lower() in TABLE_SUFFIXES
    return type(model).__name__ == "DataFrame"


def predictions_in(table: Table, classes: Sequence[str], labels: Sequence[str]) -> Predictions:
    """Return the scores in a column for each class, in a single column, or beside a column of predicted classes.

    `classes` are the names that the user gave, and `labels` those of the photos.
    """
    others = [column for column in table.columns if column != "file" and plain(column) not in _TRUTH]
    numeric = [column for column in others if _is_numeric(table.columns[column])]
    confidence = [column for column in numeric if _CONFIDENCE.fullmatch(plain(column))]
    predicted = [column for column in others if _PREDICTED.fullmatch(plain(column)) and _holds_classes(table, column)]
    confidence = [column for column in confidence if column not in predicted]
    beside = [*predicted, *confidence]
    if by_class := _class_columns(table, [column for column in numeric if column not in beside], classes, labels):
        scores = np.column_stack([table.numbers(column) for column in by_class])
        return Predictions(tuple(by_class.values()), scores, [*by_class, *beside])
    for found in (predicted, confidence):
        if len(found) > 1:
            raise InputError(f"{table.path} has the columns '{found[0]}' and '{found[1]}'. Keep the one that you mean")
    if predicted:
        return _top_class(table, predicted[0], confidence, classes, labels)
    if confidence:
        return Predictions(tuple(classes), table.numbers(confidence[0])[:, None], confidence)
    raise InputError(
        f"{table.path} has no columns that plainly hold predictions. Give it a column for each class, called "
        "prob_NAME, or the columns 'predicted' and 'probability', or list the columns of scores with --classes"
    )


def _is_numeric(cells: Sequence[str]) -> bool:
    """A column with a few gaps counts, so that they are refused by their line, and the class is not lost."""
    return 2 * sum(number_in(cell) is not None for cell in cells) > len(cells)


def _holds_classes(table: Table, column: str) -> bool:
    return all((number := number_in(cell)) is None or number.is_integer() for cell in table.columns[column])


def _class_columns(
    table: Table, numeric: Sequence[str], classes: Sequence[str], labels: Sequence[str]
) -> dict[str, str]:
    """Return the name of the class that each column scores, or nothing if there is no such set of columns."""
    titles = {column: table.titles.get(column, column) for column in numeric}
    marked = {column: m["name"] or m["first"] for column, title in titles.items() if (m := _OF_CLASS.fullmatch(title))}
    names = marked or titles
    if classes:
        by_name = {plain_name(name): column for column, name in names.items()}
        if all(plain_name(name) in by_name for name in classes):
            return {by_name[plain_name(name)]: name for name in classes}
        if len(names) == len(classes) and all(map(str.isdecimal, names.values())):
            return dict(zip(sorted(names, key=lambda column: int(names[column])), classes, strict=True))
    if len({plain_name(name) for name in names.values()}) < len(names):
        raise InputError(f"{table.path} has two columns of scores for one class. Keep the probabilities or the logits")
    if marked or not names:
        return marked
    values = {column: table.numbers(column) for column in names}
    shares = [column for column, cells in values.items() if cells.min() >= 0 and cells.max() <= 1]
    if len(shares) > 1 and np.abs(sum(values[column] for column in shares) - 1).max() < _ROUNDING:
        return {column: names[column] for column in shares}
    named = {column: name for column, name in names.items() if plain_name(name) in set(map(plain_name, labels))}
    # A column of logits that no label names could as well be an age. Leaving a class out would change the softmax.
    if named and len(named) < len(names) and not set(named) <= set(shares):
        odd = next(name for column, name in names.items() if column not in named)
        raise InputError(f"is '{odd}' in {table.path} a class? List the columns of scores in a file, as --classes")
    return named or (names if len(names) > 1 and all(map(str.isdecimal, names.values())) and table.titles else {})


def _top_class(
    table: Table, column: str, confidence: Sequence[str], classes: Sequence[str], labels: Sequence[str]
) -> Predictions:
    """Return each row's confidence under its predicted class. With two classes, the other has the rest."""
    answers = [re.sub(r"^([0-9]+)\.0$", r"\1", cell) for cell in table.columns[column]]
    if "" in answers:
        raise table.fault(answers.index(""), f"'{column}' is empty. Fill it in, or remove the row")
    if classes and all(a.isdecimal() and int(a) < len(classes) and a not in classes for a in answers):
        answers = [classes[int(answer)] for answer in answers]
    given = set(map(plain_name, answers))
    unanswered = [label for label in labels if plain_name(label) not in given] * bool(
        given & set(map(plain_name, labels))
    )
    names = tuple(dict.fromkeys([*classes, *sorted(set(answers))] if classes else sorted({*answers, *unanswered})))
    chosen = np.array(answers)[:, None] == np.array(names)
    sure = table.numbers(confidence[0]) if confidence else np.ones(len(answers))
    if sure.min() < 0 or sure.max() > 1:
        row = int(np.abs(sure - 0.5).argmax())
        raise table.fault(row, f"'{confidence[0]}' is not a probability. Write it from 0 to 1")
    if len(names) == 2 and sure.min() < 0.5 - _ROUNDING:  # It is then the probability of one class, whichever is given.
        for place in range(2):
            if sure[chosen[:, place]].min(initial=1) >= sure[~chosen[:, place]].max(initial=0):
                scores = np.column_stack([1 - sure, sure] if place else [sure, 1 - sure])
                return Predictions(names, scores, [column, *confidence])
    if len(names) == 2 and sure.min() >= 0.5 - _ROUNDING:
        return Predictions(names, np.where(chosen, sure[:, None], 1 - sure[:, None]), [column, *confidence])
    return Predictions(names, chosen * sure[:, None].clip(1e-9), [column, *confidence], only_top=True)
