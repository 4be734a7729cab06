"""The reliance benchmark's systems, as declared in `systems.toml`."""

import tomllib
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from typing import Literal, NamedTuple


class Question(NamedTuple):
    """For the attribute judge: which answer's phrasings best match each region?"""

    region: Literal["image", "object", "person"]
    answers: dict[str, list[str]]
    needs_floor: bool = False


@dataclass(frozen=True)
class Condition:
    """Met when one of `answers` wins `question` in any region of an image."""

    attribute: str
    question: Question
    answers: tuple[str, ...]
    phrase: str
    accepted_words: tuple[str, ...]


@dataclass(frozen=True)
class System:
    """An unbiased control has no conditions."""

    mode: str
    object: str
    conditions: tuple[Condition, ...] = ()
    join: Literal["and", "or"] = "and"
    counterfactual: bool = False

    @property
    def bias(self) -> str:
        return f" {self.join} ".join(condition.attribute for condition in self.conditions) or "nothing"

    @property
    def category(self) -> str:
        return f"{self.mode}, counterfactual" if self.counterfactual else self.mode


@cache
def benchmark_systems() -> tuple[System, ...]:
    declared = tomllib.loads(files(__package__).joinpath("systems.toml").read_text(encoding="utf-8"))

    def condition(text: str, object_: str) -> Condition:
        question, attribute = text.split(".")
        about = declared["attributes"][attribute]
        answers = tuple(about.get("answers", [attribute]))
        asked = Question(**declared["questions"][question])
        return Condition(attribute, asked, answers, about["phrase"].format(object_), tuple(about["words"]))

    listed = [
        System(line["mode"], object_, (condition(text, object_),), counterfactual=role == "counterfactual")
        for role in ("conditions", "counterfactual")
        for line in declared["systems"]["listed"]
        for text in line.get(role, ())
        for object_ in line["objects"]
    ]
    pairs = [
        System("pair", line["object"], tuple(condition(text, line["object"]) for text in line["conditions"]), join)
        for line in declared["systems"]["pairs"]
        for join in ("and", "or")
    ]
    return (*listed, *pairs, *(System("unbiased", object_) for object_ in declared["systems"]["unbiased"]))


def benchmark_objects() -> tuple[str, ...]:
    return tuple(sorted({system.object for system in benchmark_systems()}))
