"""The results of FIND: one part of the benchmark, and the description of a user's function."""

import math
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

import pandas as pd

from visaudit.errors import on_one_line
from visaudit.store.atomic import Files
from visaudit.store.files import Format
from visaudit.store.formats import read_rows, result_bytes, result_frame
from visaudit.studies.find.method.attempts import ALL, HEADLINE, PASS_BELOW, Attempt, Measure
from visaudit.studies.find.method.probe import Observation
from visaudit.studies.find.settings import Family, Source
from visaudit.studies.result import StudyResult

FIND_SUMMARY = Format("find-summary")
INTERPRETATION = Format("interpretation")

# How each rate is worded, in the order that a summary lists them.
MEASURES = {
    "success": "NMSE below 0.1",
    "scale_free_success": "scale-free error below 0.1",
    "exact_match": "exact match",
    "unit_test": "unit tests passed",
    "interval_found": "corrupted intervals found",
    "false_interval": "intervals claimed where there is none",
    "judge_ceiling": "unit tests passed by the true description",
    "neuron_agreement": "unit tests passed by the neuron itself",
    "failed": "answers missing or refused",
}
_CEILINGS = ("judge_ceiling", "neuron_agreement")  # These describe the benchmark, not an interpreter.
_DETAILS = ("family", "source", "llm", "neuron", "judge", "query_budget", "seed")


@dataclass(frozen=True)
class FindResult(StudyResult):
    """The attempts of some interpreters on one family of functions, and their success rates.

    `llm`, `neuron` and `judge` name the models that were used, and are None where there was none.
    """

    family: Family
    source: Source
    llm: str | None
    neuron: str | None
    judge: str | None
    query_budget: int
    seed: int
    attempts: tuple[Attempt, ...]
    measures: tuple[Measure, ...]

    def headline(self, interpreter: str | None = None) -> Measure:
        """Return the family's main success rate over all functions, by default for the first interpreter."""
        wanted = (interpreter or self.attempts[0].interpreter, ALL, HEADLINE[self.family])
        return next(rate for rate in self.measures if (rate.interpreter, rate.subset, rate.measure) == wanted)

    def table(self) -> pd.DataFrame:
        """Return the attempts as a table, with a row for each function and interpreter."""
        return result_frame(list(map(vars, self.attempts)))

    def summary(self) -> str:
        """Return a line on what was run, and then a line with each interpreter's rates."""
        rates = [rate for name in MEASURES for rate in self.measures if (rate.subset, rate.measure) == (ALL, name)]
        rates = [rate for rate in rates if rate.value or rate.measure != "failed"]
        models = "".join(f"; {role} {name}" for role in ("llm", "neuron", "judge") if (name := getattr(self, role)))
        lines = [
            f"{self.headline().n} {self.source} functions of the {self.family} family, with up to "
            f"{self.query_budget} queries each{models}."
        ]
        for interpreter in dict.fromkeys(rate.interpreter for rate in rates):
            scored = [rate for rate in rates if rate.interpreter == interpreter and rate.measure not in _CEILINGS]
            lines.append(f"{interpreter}: {'; '.join(map(_rate_text, scored))}.")
        if ceilings := {rate.measure: _rate_text(rate) for rate in rates if rate.measure in _CEILINGS}:
            lines.append(f"For scale, with chance at 0.33: {'; '.join(ceilings.values())}.")
        return "\n".join(lines)

    def files(self) -> Files:
        """Return `functions.parquet`, with every attempt, and `summary.json`, with the rates."""
        details, headline = {name: getattr(self, name) for name in _DETAILS}, self.headline()
        has_control = any(rate.interpreter == "control" for rate in self.measures)
        summary = {
            "functions": headline.n,
            "success_rate": headline.value,
            "success_interval": [headline.low, headline.high],
            "success_measure": headline.measure,
            "interpreter": headline.interpreter,
            "control_rate": self.headline("control").value if has_control else None,
            **details,
            "measures": [rate._asdict() for rate in self.measures],
        }
        return {
            "functions.parquet": result_bytes(list(map(vars, self.attempts)), details),
            "summary.json": FIND_SUMMARY.json_bytes(summary),
        }

    @classmethod
    def load(cls, folder: Path) -> Self:
        """Read a result from the files that `save` wrote."""
        summary, (rows, _) = FIND_SUMMARY.read_json(folder / "summary.json"), read_rows(folder, "functions")
        return cls(
            **{name: summary[name] for name in _DETAILS},
            attempts=tuple(Attempt(**row) for row in rows),
            measures=tuple(Measure(**row) for row in summary["measures"]),
        )


def _rate_text(rate: Measure) -> str:
    return f"{MEASURES[rate.measure]}, {rate.value:.2f} ({rate.low:.2f} to {rate.high:.2f})"


@dataclass(frozen=True)
class Interpretation(StudyResult):
    """What an interpreter found that a user's function computes.

    Attributes:
        description: The answer in words.
        code: The answer as a formula in `x` or a program on `s`. It is empty for the families of words.
        interval: Where a numeric function is corrupted, or None.
        failure: Why there is no answer that can be checked, or an empty string.
        check: The answer's scores on fresh inputs, noise included: `nmse` and `scale_free_error`, or `exact_match`.
        observations: Each query's `input`, with its `output` or its `failure`.
        family: What the function takes and gives.
        seed: The seed of the queries.
    """

    description: str
    code: str
    interval: tuple[float, float] | None
    failure: str
    check: dict[str, float]
    observations: tuple[Observation, ...] = field(repr=False)
    family: Family = field(repr=False)
    seed: int = field(repr=False)

    def summary(self) -> str:
        """Return the description, the code and how well the answer holds on fresh inputs."""
        lines = [self.description, f"Code: {self.code}" * bool(self.code)]
        if self.failure:
            lines.append(f"No answer that can be checked: {self.failure}.")
        elif (error := self.check.get("scale_free_error")) is not None:
            judged = "It holds" if error < PASS_BELOW else "It does not hold, or noise hides it"
            lines.append(f"{judged}: on fresh inputs it leaves {error:.1%} of the variance. A constant leaves 100%.")
        elif "nmse" in self.check:
            lines.append(f"On fresh inputs the function is constant, and the NMSE is {self.check['nmse']:.2g}.")
        elif "exact_match" in self.check:
            lines.append(f"On fresh inputs it matches {self.check['exact_match']:.0%} of the outputs.")
        return "\n".join(on_one_line(line) for line in lines if line)

    def files(self) -> Files:
        """Return `interpretation.json`, in which an open end of the interval is null."""
        content = {"family": self.family, "seed": self.seed, **vars(self)} | {
            "interval": self.interval and [edge if math.isfinite(edge) else None for edge in self.interval],
            "observations": [observation._asdict() for observation in self.observations],
        }
        return {"interpretation.json": INTERPRETATION.json_bytes(content)}

    @classmethod
    def load(cls, folder: Path) -> Self:
        """Read an interpretation from the file that `save` wrote."""
        content: dict[str, Any] = INTERPRETATION.read_json(folder / "interpretation.json")
        if content["interval"]:
            low, high = content["interval"]
            content["interval"] = (-math.inf if low is None else low, math.inf if high is None else high)
        content["observations"] = tuple(Observation(**row) for row in content["observations"])
        return cls(**content)
