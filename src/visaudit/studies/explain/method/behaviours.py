"""Behaviours, each of which selects the images that a model treats in one way."""

from collections import Counter
from collections.abc import Sequence
from typing import Self, get_args

from pydantic import model_validator

from visaudit.arrays import Bools, Ints
from visaudit.errors import InputError, unknown_name
from visaudit.settings import Settings
from visaudit.studies.explain.settings import BehaviourKind

UNKNOWN = -1  # The true class of an image that has none.

_DESCRIPTIONS: dict[BehaviourKind, str] = {
    "predicted": "predicted as {label}",
    "correct": "{label}, predicted correctly",
    "missed": "{label}, predicted as something else",
    "wrong": "any wrong prediction",
    "confused": "{label}, predicted as {other}",
    "false_alarm": "wrongly predicted as {label}",
}


class Behaviour(Settings):
    """One of the paper's behaviours B1 to B6, in the order of `BehaviourKind`. Classes are names or indices.

    A confusion that names no classes stands for the model's commonest one.
    """

    kind: BehaviourKind
    label: int | str | None = None
    other: int | str | None = None

    @model_validator(mode="after")
    def _names_its_classes(self) -> Self:
        if (self.kind, self.label, self.other) != ("confused", None, None):
            for field, value, what in (("label", self.label, "class"), ("other", self.other, "other class")):
                needed = f"{{{field}}}" in _DESCRIPTIONS[self.kind]
                if needed != (value is not None):
                    raise ValueError(f"a '{self.kind}' behaviour {'needs its' if needed else 'takes no'} {what}")
        return self

    def indexed(self, predicted: Ints, true: Ints, class_names: Sequence[str]) -> "Behaviour":
        """Return the same behaviour with its classes as indices, which the other methods need."""
        if self.kind == "confused" and self.label is None:
            confusions = (behaviour for behaviour, _ in _observed(predicted, true) if behaviour.kind == "confused")
            return next(confusions, Behaviour(kind="wrong"))
        label, other = (_class_index(given, class_names) for given in (self.label, self.other))
        if self.kind == "confused" and label == other:
            raise InputError("a confusion needs two different classes. Name another, or use the 'correct' behaviour")
        return Behaviour(kind=self.kind, label=label, other=other)

    def classes(self) -> list[int]:
        """Return the indices of the classes that the behaviour names."""
        return [given for given in (self.label, self.other) if isinstance(given, int)]

    def description(self, class_names: Sequence[str]) -> str:
        """Return the behaviour in words, such as "cat, predicted as dog"."""
        names = (class_names[index] for index in self.classes())
        return _DESCRIPTIONS[self.kind].format(**dict(zip(("label", "other"), names, strict=False)))

    def code(self) -> str:
        """Return the paper's name for the behaviour, such as B26 or B523."""
        return f"B{get_args(BehaviourKind).index(self.kind) + 1}" + "".join(map(str, self.classes()))

    def select(self, predicted: Ints, true: Ints) -> Bools:
        """Return whether each image has the behaviour."""
        a, b, wrong = self.label, self.other, (true != UNKNOWN) & (predicted != true)
        return {
            "predicted": predicted == a,
            "correct": (true == a) & (predicted == a),
            "missed": wrong & (true == a),
            "wrong": wrong,
            "confused": (true == a) & (predicted == b),
            "false_alarm": wrong & (predicted == a),
        }[self.kind]


def behaviours_with_images(predicted: Ints, true: Ints, class_names: Sequence[str]) -> str:
    """Return a list, for a message, of the few behaviours of each kind that have most images."""
    observed = _observed(predicted, true)
    shown = [pair for kind in _DESCRIPTIONS for pair in [pair for pair in observed if pair[0].kind == kind][:10]]
    return "; ".join(f"{behaviour.description(class_names)} ({count})" for behaviour, count in shown)


def _observed(predicted: Ints, true: Ints) -> list[tuple[Behaviour, int]]:
    def behaviour(actual: int, prediction: int) -> Behaviour:
        if actual == UNKNOWN:
            return Behaviour(kind="predicted", label=prediction)
        return (
            Behaviour(kind="correct", label=prediction)
            if actual == prediction
            else Behaviour(kind="confused", label=actual, other=prediction)
        )

    return [
        (behaviour(*pair), count)
        for pair, count in Counter(zip(true.tolist(), predicted.tolist(), strict=True)).most_common()
    ]


def _class_index(given: int | str | None, class_names: Sequence[str]) -> int | None:
    if isinstance(given, int) and not 0 <= given < len(class_names):
        raise InputError(f"there is no class {given}. Indices run from 0 to {len(class_names) - 1}")
    if not isinstance(given, str):
        return given
    matches = [index for index, name in enumerate(class_names) if name == given]
    matches = matches or [index for index, name in enumerate(class_names) if name.casefold() == given.casefold()]
    if len(matches) > 1:
        raise InputError(f"the classes {matches} are all called '{given}'. Give an index instead")
    if not matches:
        raise unknown_name("class", given, class_names)
    return matches[0]
