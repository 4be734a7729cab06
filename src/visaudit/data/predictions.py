"""The reader of a table of predictions that were made elsewhere."""

import json
import os
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from visaudit.arrays import Floats
from visaudit.data.cells import TABLE_SUFFIXES
from visaudit.data.class_names import plain_name
from visaudit.data.labelled import one_spelling
from visaudit.data.tables import OTHER_NAMES, Table, number_in, plain
from visaudit.errors import InputError

_SCORE = r"p|pred(?:iction|icted)?|prob(?:a|s|as|abilit(?:y|ies))?|scores?|logits?|conf(?:idence)?"
_OF_CLASS = re.compile(
    rf"(?P<before>(?:{_SCORE})(?:[\s_-](?:{_SCORE}))?)(?: of |[\s_:.(\[-]+|(?=[0-9]))(?P<name>.+?)"
    rf"|(?P<first>.+?)(?P<after>[\s_:.-]+(?:{_SCORE}))",
    re.I,
)
_NUMBERED = re.compile(r"(?:class|label|output|c)[\s_]?([0-9]+)", re.I)
_ANSWER = r"(class|label|category|target)?(name|idx|id|index)?"
_PREDICTED = re.compile(rf"(y?pred(icted|iction|s)?|yhat|top1|argmax){_ANSWER}")
_CONFIDENCE = re.compile(rf"y?((pred(icted|iction)?|top1?|max)(class|label)?)?({_SCORE})|outputs?")
_RANKED = re.compile(rf"(top(?P<top>[0-9]+))?(?P<kind>{_SCORE}|{_ANSWER}|top)(?P<rank>[0-9]*)")
_TRUTH = {"class", *OTHER_NAMES["class"], "target", "truth", "true", "ytrue", "truelabel", "groundtruth", "y"}
_POSITIVE = ("1", "class1", "pos", "positive")
_ROUNDING = 0.03


class Predictions(NamedTuple):
    """A score for each row of the table and each class.

    Attributes:
        class_names: The name of each column of `scores`. A single column has none, unless the user names it.
        scores: Probabilities or logits.
        columns: The table's columns that they came from, and those that follow from them.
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


def predictions_in(table: Table, classes: Sequence[str], labels: Sequence[str], multi_label: bool) -> Predictions:
    """Return the scores in a column for each class, in a single column, or beside a column of predicted classes.

    `classes` are the names that the user gave, and `labels` those of the photos.
    """
    written, table = table, _with_plain_numbers(table)
    others = [column for column in table.columns if column != "file" and plain(column) not in _TRUTH]
    numeric = [column for column in others if _is_numeric(table.columns[column])]
    predicted = [column for column in others if _PREDICTED.fullmatch(plain(column)) and _holds_classes(table, column)]
    confidence = [column for column in numeric if _CONFIDENCE.fullmatch(plain(column)) and column not in predicted]
    if ranks := _ranks(table, others, numeric):
        predicted, confidence = [ranks[0][0]], [ranks[0][1]]
    beside = [*predicted, *confidence, *(column for rank in ranks for column in rank)]
    rest = [column for column in numeric if column not in beside]
    if predicted:  # Beside the answers, columns of 0 and 1 are the labels.
        rest = [column for column in rest if set(table.columns[column]) - {"0", "1"}]
    families = _families(table, rest)
    derived = [*beside, *(written.columns.keys() - table.columns.keys())]
    derived += [column for family in families if len(family) > 1 for column in family]
    by_class = _class_columns(table, rest, families, classes, labels, multi_label)
    if not (by_class or beside) and len(families) == 1:  # The label 1 may be what prob_malignant scores.
        by_class = families[0]
    if by_class:
        if len(by_class) == 1 and plain_name(*by_class.values()) not in map(plain_name, labels):
            _require_two_classes(table, min(by_class), classes, labels)
            if classes and plain(*by_class.values()) in _POSITIVE:
                return Predictions(tuple(classes), _scores(table, list(by_class)), [*by_class, *derived])
        return Predictions(tuple(by_class.values()), _scores(table, list(by_class)), [*by_class, *derived])
    # A class is often given both by its name and by its number.
    predicted = [column for column in predicted if not _is_numeric(table.columns[column])] or predicted
    for found in (predicted, confidence):
        if len(found) > 1:
            raise InputError(f"{table.path} has the columns '{found[0]}' and '{found[1]}'. Keep the one that you mean")
    if predicted:
        return _top_class(table, predicted[0], confidence, classes, labels)._replace(columns=derived)
    if confidence:
        _require_two_classes(table, confidence[0], classes, labels)
        return Predictions(tuple(classes), _scores(table, confidence), derived)
    raise InputError(
        f"{table.path} has no columns that plainly hold predictions. Give it a column for each class, called "
        "prob_NAME, or the columns 'predicted' and 'probability', or list the columns of scores with --classes"
    )


def _with_plain_numbers(table: Table) -> Table:
    """Turn 93% into 0.93, and give each score of a list or a map in one cell a column of its own."""
    columns: dict[str, list[str]] = {}
    titles = dict(table.titles)
    for column, cells in table.columns.items():
        if spread := _CONFIDENCE.fullmatch(plain(column)) and _spread(cells):
            titles |= {f"{column} of {name}".lower(): f"score of {name}" for name in spread}
            columns |= {f"{column} of {name}".lower(): scores for name, scores in spread.items()}
        elif all(cell.endswith("%") and number_in(cell[:-1].strip()) is not None for cell in cells):
            columns[column] = [str(float(cell[:-1].replace(",", ".")) / 100) for cell in cells]
        else:
            columns[column] = cells
    return replace(table, columns=columns, titles=titles)


def _spread(cells: Sequence[str]) -> dict[str, list[str]]:
    """Return each class's scores, if every cell has a list or a map of them for the same classes."""
    with suppress(ValueError, TypeError):
        rows = [json.loads(cell) for cell in cells]
        maps = [row if isinstance(row, dict) else dict(enumerate(row)) for row in rows]
        # Lists that all fall are each photo's best scores, whose classes differ from row to row.
        ranked = all(isinstance(row, list) and len(row) > 1 and row == sorted(row, reverse=True) for row in rows)
        if not ranked and all(row.keys() == maps[0].keys() for row in maps):
            return {str(name): [str(float(row[name])) for row in maps] for name in maps[0]}
    return {}


def _scores(table: Table, columns: Sequence[str]) -> Floats:
    """Return some columns' numbers, as shares if they are percentages. Logits that reach 50 also go below 0."""
    scores = np.column_stack([table.numbers(column) for column in columns])
    in_percent = scores.min() >= 0 and 50 < scores.max() <= 100 and not any("logit" in column for column in columns)
    return scores / 100 if in_percent else scores


def _ranks(table: Table, columns: Sequence[str], numeric: Sequence[str]) -> list[tuple[str, str]]:
    """Return the columns of the likeliest classes, each with that of its score, as index_0 is with prob_0."""
    answers, scores = dict[int, str](), dict[int, str]()
    for column in columns:
        if (found := _RANKED.fullmatch(plain(column))) and (rank := found["top"] or found["rank"]) != column and rank:
            if _holds_classes(table, column):
                answers.setdefault(int(rank), column)
            elif column in numeric:
                scores.setdefault(int(rank), column)
    ranks = [(answers[rank], scores[rank]) for rank in sorted(answers.keys() & scores.keys())]
    falling = len(ranks) > 1 and (np.diff([table.numbers(score) for _, score in ranks], axis=0) <= 0).all()
    return ranks if falling else []


def _require_two_classes(table: Table, column: str, classes: Sequence[str], labels: Sequence[str]) -> None:
    """Refuse a single column of scores that is more likely the confidence in an answer than the score of one class."""
    has_answers = any(re.fullmatch(_ANSWER, plain(name)) for name in table.columns)
    scores = _scores(table, [column])
    if len(classes or labels) > 2 or (has_answers and scores.min() >= 0.5 and scores.max() <= 1):
        raise InputError(
            f"which class does '{column}' in {table.path} score? If it is the predicted one, call the column of those "
            "classes 'predicted'. If it is always the same class, call this column prob_NAME"
        )


def _is_numeric(cells: Sequence[str]) -> bool:
    """A column with a few gaps counts, so that they are refused by their line, and the class is not lost."""
    return 2 * sum(number_in(cell) is not None for cell in cells) > len(cells)


def _holds_classes(table: Table, column: str) -> bool:
    return all((number := number_in(cell)) is None or number.is_integer() for cell in table.columns[column])


def _families(table: Table, numeric: Sequence[str]) -> list[dict[str, str]]:
    """Return the class that each marked column scores, apart for each mark, such as prob_ or logit_."""
    families: dict[str, dict[str, str]] = {}
    for column in numeric:
        title = re.sub(r"^(\w+)[(\[](.+)[)\]]$", r"\1 \2", table.titles.get(column, column))
        if found := _OF_CLASS.fullmatch(title):
            families.setdefault((found["before"] or found["after"]).lower(), {})[column] = (
                found["name"] or found["first"]
            )
    return [families[mark] for mark in sorted(families, key=lambda mark: "logit" in mark)]


def _class_columns(
    table: Table,
    numeric: Sequence[str],
    families: Sequence[dict[str, str]],
    classes: Sequence[str],
    labels: Sequence[str],
    multi_label: bool,
) -> dict[str, str]:
    """Return the name of the class that each column scores, or nothing if there is no such set of columns."""
    marked = {column for family in families for column in family}
    bare = {column: table.titles.get(column, column) for column in numeric if column not in marked}
    known = set(map(plain_name, [*classes, *labels]))
    for names in [*families, bare] if classes else ():
        by_name = {plain_name(name): column for column, name in names.items()}
        if all(plain_name(name) in by_name for name in classes):
            return {by_name[plain_name(name)]: name for name in classes}
        if len(numbered := _numbered(names)) == len(classes):
            return dict(zip(numbered, classes, strict=True))
    of_labels = [family for family in families if known & set(map(plain_name, family.values()))]
    if len(of_labels) > 1 and sum("logit" not in min(family) for family in of_labels) > 1:
        raise InputError(f"{table.path} has two sets of scores, such as '{min(of_labels[0])}'. Keep one of them")
    if of_labels:
        return of_labels[0]
    named = {column: name for column, name in bare.items() if plain_name(name) in known}
    for names in [*families, bare]:
        values = {column: table.numbers(column) for column in names}
        shares = [column for column, cells in values.items() if cells.min() >= 0 and cells.max() <= 1]
        if len(shares) > 1 and np.abs(sum(values[column] for column in shares) - 1).max() < _ROUNDING:
            found = {column: names[column] for column in shares}
            return numbered if len(numbered := _numbered(found)) == len(found) and not named else found
    if named:
        # A column that no label names could as well be an age. Leaving a class out would change the model's answers.
        doubtful = list(bare) if not set(named) <= set(shares) else [] if multi_label else shares
        if odd := [
            bare[column] for column in doubtful if column not in named and set(table.columns[column]) - {"0", "1"}
        ]:
            raise InputError(
                f"is '{odd[0]}' in {table.path} a class? List the columns of scores in a file, as --classes"
            )
        return named
    # Columns such as blur_score and quality_score are about the photo, and a mark before the name is about a class.
    prefixed = [family for family in families if not any(map(str.startswith, family, map(str.lower, family.values())))]
    sets = [*(_numbered(family) or family for family in prefixed), _numbered(bare) if table.titles else {}]
    return next((names for names in sets if len(names) > 1), {})


def _numbered(names: dict[str, str]) -> dict[str, str]:
    """Return the columns of the classes that are called by a number, as 2 or class_2, with that number and in order."""
    numbers = {column: found[1] if (found := _NUMBERED.fullmatch(name)) else name for column, name in names.items()}
    return dict(sorted(((c, n) for c, n in numbers.items() if n.isdecimal()), key=lambda pair: int(pair[1])))


def _top_class(
    table: Table, column: str, confidence: Sequence[str], classes: Sequence[str], labels: Sequence[str]
) -> Predictions:
    """Return each row's confidence under its predicted class. With two classes, the other has the rest."""
    answers = [re.sub(r"^([0-9]+)\.0$", r"\1", cell) for cell in table.columns[column]]
    spelling = one_spelling(answers)
    answers = [answer if answer in classes else spelling[answer] for answer in answers]
    if any("|" in answer or answer.startswith("[") for answer in answers):
        raise InputError(f"'{column}' in {table.path} lists several classes. Give each a column, called prob_NAME")
    if {*answers} <= {"True", "False", "TRUE", "FALSE"} and not {*answers} & {*classes, *labels}:
        answers = [str(int(answer.lower() == "true")) for answer in answers]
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
    sure = _scores(table, confidence)[:, 0] if confidence else np.ones(len(answers))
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
