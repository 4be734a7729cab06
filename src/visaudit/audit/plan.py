"""Matches the photos' labels to the model's classes, and picks the classes and confusions worth looking at."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

import numpy as np

from visaudit.arrays import Bools, Ints
from visaudit.data.class_names import Match, class_outputs, distinct_names, explain_matches, spoken
from visaudit.findings import Scope
from visaudit.studies.reliance.method.pool import MIN_PHOTOS

UNKNOWN = -1
_CONFUSIONS, _FEWEST_CONFUSED, _CONFUSED_SHARE = 4, 5, 0.03
_LISTED = 8


class LabelMatch(NamedTuple):
    """The photos with one label, and the model's output for that label.

    `matched_by` is a kind of match by name, or "predictions" where only the model's answers tell. `agreement` is
    the share of the photos that the model gives the label's class.
    """

    label: str
    rows: Ints
    output: int | None
    matched_by: str
    agreement: float | None

    @property
    def named(self) -> bool:
        """Whether the label names its output, so that a different prediction is a mistake."""
        return self.output is not None and self.matched_by != "predictions"


@dataclass(frozen=True)
class ClassSlice:
    """The photos of the class `name`, and the output whose probability is examined in them.

    The output is the class's own or, for a confusion, that of the class which it is mistaken for.

    Attributes:
        given: Whether the model gives each of the photos that output's class.
        labelled: Whether the labels say which answers are right.
        false_alarms: Whether the photos are all those without the output's class, where several labels are allowed.
    """

    kind: Literal["class", "confusion", "predicted"]
    name: str
    rows: Ints
    output: int
    output_name: str
    given: Bools
    labelled: bool = False
    false_alarms: bool = False

    @property
    def filed_under(self) -> str:
        """The class whose verdict the slice counts towards."""
        return self.output_name if self.false_alarms else self.name

    @property
    def title(self) -> str:
        """The slice's name in the report."""
        if self.kind == "confusion":
            return f"{self.name} mistaken for {self.output_name}"
        return self.name if self.kind == "class" else f"predicted as {self.name}"

    @property
    def scope(self) -> Scope:
        """The slice as a finding records it."""
        return Scope(self.kind, self.name, self.output_name, self.title)

    @property
    def concept(self) -> str:
        """What the photos show, for the encoder. A class with no name is only an object."""
        return "object" if self.false_alarms or self.name.removeprefix("class ").isdecimal() else spoken(self.name)


class Plan(NamedTuple):
    """What an audit will examine. `class_names` is in output order, and `notes` says what was left out.

    `slices` are for the tests within a class. `classes` holds every class that has photos, and `chosen` those of them
    that the user asked for, however few their photos are.
    """

    matches: list[LabelMatch]
    class_names: list[str]
    slices: list[ClassSlice]
    notes: list[str]
    classes: list[ClassSlice]
    chosen: list[ClassSlice]
    multi_label: bool = False

    def true_outputs(self) -> Ints:
        """Return the output that each photo's label names, or `UNKNOWN` where none does. It needs one label a photo."""
        outputs = np.full(sum(len(group.rows) for group in self.classes), UNKNOWN)
        for match in self.matches:
            if match.named:
                outputs[match.rows] = match.output
        return outputs


def chosen_outputs(only: Sequence[str], labels: Sequence[str], aliases: Sequence[Sequence[str]]) -> set[int]:
    """Return the outputs meant by those names in `only` that are not the photos' labels."""
    return set(class_outputs([name for name in only if name not in labels], aliases))


def make_plan(
    labels: Sequence[str | None],
    predicted: Ints,
    aliases: Sequence[Sequence[str]],
    only: Sequence[str],
    most: int,
    known: Mapping[str, Match] = {},
) -> Plan:
    """Choose up to `most` classes, among those in `only` if it is given, and their commonest confusions.

    `known` holds the labels whose outputs are settled, whatever their names.
    """
    matches, names = _match_labels(labels, predicted, aliases, known), distinct_names(aliases)
    claims = Counter(match.output for match in matches)
    pooled: dict[int, list[Ints]] = {}
    for match in matches:
        if match.named and match.output is not None:
            pooled.setdefault(match.output, []).append(match.rows)
        elif match.output is not None and not aliases[match.output] and claims[match.output] == 1:
            names[match.output] = match.label

    def examined(kind: Literal["class", "predicted"], name: str, rows: Ints, output: int) -> ClassSlice:
        return ClassSlice(kind, name, rows, output, names[output], predicted[rows] == output)

    classes = [
        replace(examined("class", names[output], np.sort(np.concatenate(rows)), output), labelled=True)
        for output, rows in pooled.items()
    ]
    confusions = [counted for labelled in classes for counted in _confusions(labelled, predicted, names)]
    unmatched = np.ones(len(labels), dtype=bool)
    for match in matches:
        if match.output is not None:
            unmatched[match.rows] = False
            if not match.named:
                classes.append(examined("class", match.label, match.rows, match.output))
    for output in np.unique(predicted[unmatched]).tolist():
        classes.append(examined("predicted", names[output], np.flatnonzero(unmatched & (predicted == output)), output))
    return choose_slices(matches, names, classes, confusions, aliases, only, most)


def choose_slices(
    matches: list[LabelMatch],
    names: list[str],
    classes: list[ClassSlice],
    confusions: list[tuple[int, ClassSlice]],
    aliases: Sequence[Sequence[str]],
    only: Sequence[str],
    most: int,
) -> Plan:
    """Choose among all the classes, and among the confusions, each of which follows its number of mistakes."""
    # Most mistakes first, since those have the most to explain; then the most photos.
    classes = sorted(classes, key=lambda group: (-int((~group.given).sum()), -len(group.rows), group.output))
    chosen = classes
    if only:
        outputs = chosen_outputs(only, [match.label for match in matches], aliases)
        outputs |= {match.output for match in matches if match.label in only and match.output is not None}
        chosen = [group for group in classes if group.output in outputs]
    large = [group for group in chosen if len(group.rows) >= MIN_PHOTOS]
    wanted = {group.name for group in (chosen if only else large)}
    confusions = sorted((pair for pair in confusions if pair[1].filed_under in wanted), key=lambda pair: -pair[0])
    slices = [*large[:most], *(confusion for _, confusion in confusions[:_CONFUSIONS])]
    return Plan(matches, names, slices, _notes(chosen, large, most), classes, chosen)


def often(mistakes: int, photos: int) -> bool:
    """Return whether a mistake is common enough, in enough photos, to look for its cause."""
    return photos >= MIN_PHOTOS and mistakes >= max(_FEWEST_CONFUSED, _CONFUSED_SHARE * photos)


def _match_labels(
    labels: Sequence[str | None], predicted: Ints, aliases: Sequence[Sequence[str]], known: Mapping[str, Match]
) -> list[LabelMatch]:
    rows: dict[str, list[int]] = {}
    for row, label in enumerate(labels):
        if label is not None:
            rows.setdefault(label, []).append(row)
    all_indices = all(label.isdecimal() and int(label) < len(aliases) for label in rows)
    matches = []
    for label, by_name in explain_matches(sorted(rows), aliases).items():
        (output, matched_by), answers = known.get(label, by_name), predicted[rows[label]]
        ((commonest, count),) = Counter(answers.tolist()).most_common(1)
        if output is None and 2 * count > len(answers):
            # A number that the model's answers bear out is the class's index.
            output, matched_by = commonest, "number" if all_indices and label == str(commonest) else "predictions"
        agreement = None if output is None else float((answers == output).mean())
        matches.append(LabelMatch(label, np.array(rows[label]), output, matched_by, agreement))
    return matches


def _confusions(labelled: ClassSlice, predicted: Ints, names: Sequence[str]) -> list[tuple[int, ClassSlice]]:
    """Return each class that these photos are often mistaken for, after the number of such mistakes."""
    answers = predicted[labelled.rows]
    return [
        (count, replace(labelled, kind="confusion", output=other, output_name=names[other], given=answers == other))
        for other, count in sorted(Counter(answers.tolist()).items())
        if other != labelled.output and often(count, len(answers))
    ]


def _notes(classes: list[ClassSlice], large: list[ClassSlice], most: int) -> list[str]:
    def listed(groups: list[ClassSlice]) -> str:
        more = f" and {len(groups) - _LISTED:,} more" if len(groups) > _LISTED else ""
        return ", ".join(f"{group.title} ({len(group.rows)})" for group in groups[:_LISTED]) + more

    notes = []
    if small := [group for group in classes if len(group.rows) < MIN_PHOTOS]:
        small.sort(key=lambda group: -len(group.rows))
        notes.append(f"Too few photos to test within a class, as {MIN_PHOTOS} are needed: {listed(small)}.")
    if rest := large[most:]:
        notes.append(
            f"Beyond the limit of {most} class{'es' * (most > 1)}: {listed(rest)}. "
            "Raise it with --max-classes, or choose with --class."
        )
    if not classes:
        notes.append("No photo is of the chosen classes, or is predicted as one.")
    return notes
