"""Matches the photos' labels to the model's classes, and picks the classes and confusions worth looking at."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from visaudit.arrays import Ints
from visaudit.data.class_names import class_outputs, explain_matches, spoken
from visaudit.studies.reliance.method.pool import MIN_PHOTOS

_CONFUSIONS, _FEWEST_CONFUSED, _CONFUSED_SHARE = 4, 5, 0.03


class Folder(NamedTuple):
    """The photos with one label. `how` is a kind of match, or `predictions` where only the model's answers tell."""

    label: str
    rows: Ints
    output: int | None
    how: str

    @property
    def named(self) -> bool:
        return self.output is not None and self.how != "predictions"


@dataclass(frozen=True)
class ClassSlice:
    """Within `rows`, what moves the probability of `output`? And what explains the photos predicted as it?"""

    kind: Literal["class", "confusion", "predicted"]
    name: str  # Of the class that the photos show.
    rows: Ints
    output: int
    output_name: str

    @property
    def title(self) -> str:
        if self.kind == "confusion":
            return f"{self.name} mistaken for {self.output_name}"
        return self.name if self.kind == "class" else f"predicted as {self.name}"


class Plan(NamedTuple):
    folders: list[Folder]
    class_names: list[str]
    subjects: list[ClassSlice]
    notes: list[str]


def chosen_outputs(only: Sequence[str], labels: Sequence[str], aliases: Sequence[Sequence[str]]) -> set[int]:
    """The outputs meant by those of `only` that are not the photos' own labels."""
    return set(class_outputs([name for name in only if name not in labels], aliases))


def make_plan(
    labels: Sequence[str | None], predicted: Ints, aliases: Sequence[Sequence[str]], only: Sequence[str], most: int
) -> Plan:
    folders = _folders(labels, predicted, aliases)
    names = [own[0] if own else f"class {index}" for index, own in enumerate(aliases)]
    claims = Counter(folder.output for folder in folders)
    groups: dict[int, list[Folder]] = {}
    for folder in folders:
        if folder.named and folder.output is not None:
            groups.setdefault(folder.output, []).append(folder)
        elif folder.output is not None and not aliases[folder.output] and claims[folder.output] == 1:
            names[folder.output] = folder.label

    classes = [
        ClassSlice("class", names[output], np.sort(np.concatenate([own.rows for own in group])), output, names[output])
        for output, group in groups.items()
    ]
    confusions = [(count, confusion) for own in classes for count, confusion in _confusions(own, predicted, names)]
    unsorted = np.ones(len(labels), dtype=bool)
    for folder in folders:
        if folder.output is not None:
            unsorted[folder.rows] = False
            if not folder.named:
                classes.append(ClassSlice("class", folder.label, folder.rows, folder.output, names[folder.output]))
    for output in np.unique(predicted[unsorted]).tolist():
        rows = np.flatnonzero(unsorted & (predicted == output))
        classes.append(ClassSlice("predicted", names[output], rows, output, names[output]))

    if only:
        outputs = chosen_outputs(only, [folder.label for folder in folders], aliases)
        outputs |= {folder.output for folder in folders if folder.label in only and folder.output is not None}
        classes = [own for own in classes if own.output in outputs]
    large = [own for own in classes if len(own.rows) >= MIN_PHOTOS]
    # Most mistakes first, since those have the most to explain; then the most photos.
    large.sort(key=lambda own: (-int((predicted[own.rows] != own.output).sum()), -len(own.rows), own.output))
    wanted = {own.name for own in (classes if only else large)}
    confusions = sorted((pair for pair in confusions if pair[1].name in wanted), key=lambda pair: -pair[0])
    subjects = [*large[:most], *(own for _, own in confusions[:_CONFUSIONS])]
    return Plan(folders, names, subjects, _notes(classes, large, most))


def concept_of(subject: ClassSlice) -> str:
    """What the photos show, for the encoder. A class with no name is only an object."""
    return "object" if subject.name.removeprefix("class ").isdecimal() else spoken(subject.name)


def _folders(labels: Sequence[str | None], predicted: Ints, aliases: Sequence[Sequence[str]]) -> list[Folder]:
    rows: dict[str, list[int]] = {}
    for row, label in enumerate(labels):
        if label is not None:
            rows.setdefault(label, []).append(row)
    folders = []
    for label, (output, how) in explain_matches(sorted(rows), aliases).items():
        ((commonest, count),) = Counter(predicted[rows[label]].tolist()).most_common(1)
        if output is None and 2 * count > len(rows[label]):
            # A number that the model's answers bear out is the class's index.
            numbered = label == str(commonest) and all(own.isdecimal() and int(own) < len(aliases) for own in rows)
            folders.append(Folder(label, np.array(rows[label]), commonest, "number" if numbered else "predictions"))
        else:
            folders.append(Folder(label, np.array(rows[label]), output, how))
    return folders


def _confusions(own: ClassSlice, predicted: Ints, names: Sequence[str]) -> list[tuple[int, ClassSlice]]:
    counts = np.bincount(predicted[own.rows])
    least = max(_FEWEST_CONFUSED, _CONFUSED_SHARE * len(own.rows))
    others = [other for other in np.flatnonzero(counts >= least).tolist() if other != own.output]
    found = [(int(counts[other]), ClassSlice("confusion", own.name, own.rows, other, names[other])) for other in others]
    return found if len(own.rows) >= MIN_PHOTOS else []


def _notes(classes: list[ClassSlice], large: list[ClassSlice], most: int) -> list[str]:
    def listed(subjects: list[ClassSlice]) -> str:
        more = f" and {len(subjects) - 8:,} more" if len(subjects) > 8 else ""
        return ", ".join(f"{own.title} ({len(own.rows)})" for own in subjects[:8]) + more

    notes = []
    if small := sorted((own for own in classes if len(own.rows) < MIN_PHOTOS), key=lambda own: -len(own.rows)):
        notes.append(f"Too few photos to test, as {MIN_PHOTOS} are needed: {listed(small)}.")
    if rest := large[most:]:
        notes.append(
            f"Beyond the limit of {most} classes: {listed(rest)}. Raise it with --max-classes, or choose with --class."
        )
    if not classes:
        notes.append("No photo is of the chosen classes, or is predicted as one.")
    return notes
