"""Behaviours: the images that a model treats in one way."""

from collections.abc import Sequence
from typing import Self

from pydantic import model_validator

from visaudit.arrays import Bools, Ints
from visaudit.errors import unknown_name
from visaudit.explain.settings import BehaviourKind
from visaudit.settings import Settings

_DESCRIPTIONS: dict[BehaviourKind, str] = {
    "predicted": "predicted as {label}",
    "correct": "{label}, predicted correctly",
    "missed": "{label}, predicted as something else",
    "wrong": "any wrong prediction",
    "confused": "{label}, predicted as {other}",
    "false_alarm": "wrongly predicted as {label}",
}


class Behaviour(Settings):
    """The paper's B1 to B6, in the order of `BehaviourKind`."""

    kind: BehaviourKind
    label: str | None = None
    other: str | None = None

    @model_validator(mode="after")
    def _names_its_classes(self) -> Self:
        for field, value in (("label", self.label), ("other", self.other)):
            needed = f"{{{field}}}" in _DESCRIPTIONS[self.kind]
            if needed != (value is not None):
                raise ValueError(f"a '{self.kind}' behaviour {'needs' if needed else 'takes no'} '{field}'")
        return self

    def description(self) -> str:
        return _DESCRIPTIONS[self.kind].format(label=self.label, other=self.other)

    def select(self, predicted: Ints, true: Ints, class_names: Sequence[str]) -> Bools:
        for name in (self.label, self.other):
            if name is not None and name not in class_names:
                raise unknown_name("class", name, class_names)
        a, b = (-1 if name is None else class_names.index(name) for name in (self.label, self.other))
        return {
            "predicted": predicted == a,
            "correct": (true == a) & (predicted == a),
            "missed": (true == a) & (predicted != a),
            "wrong": predicted != true,
            "confused": (true == a) & (predicted == b),
            "false_alarm": (true != a) & (predicted == a),
        }[self.kind]
