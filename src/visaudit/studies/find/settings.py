"""The options of FIND, and their defaults."""

from collections.abc import Mapping
from typing import Any, Literal, Self

from pydantic import Field, PositiveInt, model_validator

from visaudit.agents.connection import Connection
from visaudit.errors import InputError

Family = Literal["numeric", "strings", "entities", "relations"]
Source = Literal["official", "generated", "withheld"]
Interpreter = Literal["search", "agent", "exemplars", "seeded", "control"]
DescribeInterpreter = Literal["search", "agent"]

DEFAULT_INTERPRETER: DescribeInterpreter = "search"
SPAN = (-128.0, 128.0)  # Where FIND's numeric functions are queried.
NEURONS = ("entities", "relations")
USES_LANGUAGE_MODEL = ("agent", "exemplars", "seeded")
CONVERSATIONS_AT_ONCE = 4
_HOSTED = r"(anthropic|openai)(:.+)?"
_PUBLISHED_COUNTS = {"numeric": 1000, "strings": 1000, "entities": 200, "relations": 75}
_NEURON_MODELS = {"entities": "encoder:sentence-transformers/all-MiniLM-L6-v2", "relations": "hf:google/flan-t5-base"}
# Not the neuron's own encoder, which would agree with itself.
_NEURON_JUDGE = "encoder:sentence-transformers/all-mpnet-base-v2"


class InterpreterSettings(Connection):
    """The family of functions, and what an interpreter may spend on each.

    `llm`, `turns` and `max_tokens` apply to the interpreters that are a language model.
    """

    family: Family
    llm: str = Field(default="anthropic", pattern=f"^{_HOSTED}$")
    queries: int = Field(default=200, ge=20, le=2000)
    turns: int = Field(default=21, ge=2)
    max_tokens: PositiveInt = 300_000


class DescribeSettings(InterpreterSettings):
    """The options for describing a user's function. A call that takes over `call_timeout` seconds counts as hanging."""

    family: Family = "numeric"
    interpreter: DescribeInterpreter = DEFAULT_INTERPRETER
    span: tuple[float, float] = SPAN
    call_timeout: float = Field(default=2.0, gt=0, le=86_400)

    @model_validator(mode="after")
    def _span_is_usable(self) -> Self:
        low, high = self.span
        if not (1e-6 <= high - low <= 1e9 and max(abs(low), abs(high)) <= 1e6 * (high - low)):
            raise ValueError(
                "the span needs its low end first, and a width from 1e-6 to 1e9 that its ends do not dwarf"
            )
        return self


class FindPart(InterpreterSettings):
    """One part of the benchmark: a family of functions from one source, and the interpreters to score on it.

    `functions` is how many to take, evenly spaced if they are official. By default it is as many as FIND has. `workers`
    counts processes (default: one per core), or conversations at once with a hosted model (default: 4). `as_executed`
    follows the official scripts where they depart from their formulas.
    """

    source: Source = "generated"
    functions: PositiveInt | None = None
    interpreters: tuple[Interpreter, ...] = Field(default=(DEFAULT_INTERPRETER, "control"), min_length=1)
    neuron: str | None = Field(default=None, pattern=f"^(hf:.+|encoder:.+|{_HOSTED})$")
    judge: str | None = Field(default=None, pattern=f"^(code|encoder:.+|{_HOSTED})$")
    as_executed: bool = True
    workers: PositiveInt | None = None

    @classmethod
    def from_flags(cls, flags: Mapping[str, Any]) -> Self:
        """Build the part that the options of `visaudit find run` describe. The control always runs too."""
        if flags["official"] and flags["withheld"]:
            raise InputError("withheld families are generated. Leave out --official or --withheld")
        derived = {
            "source": "official" if flags["official"] else "withheld" if flags["withheld"] else "generated",
            "interpreters": list(dict.fromkeys([flags["interpreter"], "control"])),
            "as_executed": not flags["as_written"],
        }
        return super().from_flags({**flags, **derived})

    @model_validator(mode="after")
    def _fits_together(self) -> Self:
        neurons = self.family in NEURONS
        if len(set(self.interpreters)) < len(self.interpreters):
            raise ValueError("an interpreter is named twice. Name each once")
        if self.family == "strings" and self.source == "official":
            raise ValueError(
                "the official string functions exist only as scripts, which are never run. "
                "Leave out the official folder, to use generated ones"
            )
        if neurons and self.source == "withheld":
            raise ValueError("only numeric and string families are withheld. Use the official or generated neurons")
        if not neurons and {"exemplars", "seeded"} & set(self.interpreters):
            raise ValueError(f"only neurons have exemplars. For {self.family}, choose the interpreter 'agent'")
        if not neurons and self.neuron:
            raise ValueError(f"the {self.family} family needs no neuron model. Leave it out")
        if self.family == "relations" and str(self.neuron).startswith("encoder:"):
            raise ValueError("an encoder writes no text. For relations, choose a language model as the neuron")
        if self.judge and (self.family == "numeric" or (neurons and self.judge == "code")):
            raise ValueError(f"the judge '{self.judge}' cannot test the {self.family} family. Leave it out")
        return self

    @property
    def generated_count(self) -> int:
        """The number of functions to generate."""
        return self.functions or _PUBLISHED_COUNTS[self.family]

    @property
    def conversations(self) -> int:
        """The number of conversations with a language model, if the source has as many functions as FIND."""
        return self.generated_count * len(set(self.interpreters) & set(USES_LANGUAGE_MODEL))

    @property
    def neuron_model(self) -> str | None:
        """The model behind the neurons, or None for a family that has none."""
        return self.neuron or _NEURON_MODELS.get(self.family)

    @property
    def judge_name(self) -> str | None:
        """The judge of unit tests, or None for a family that has none."""
        return self.judge or {"numeric": None, "strings": "code"}.get(self.family, _NEURON_JUDGE)

    @property
    def models(self) -> tuple[str, ...]:
        """The names of all the models that a run calls, hosted or local."""
        llm = self.llm if self.conversations else None
        return tuple(
            dict.fromkeys(model for model in (llm, self.neuron_model, self.judge_name) if model and model != "code")
        )
