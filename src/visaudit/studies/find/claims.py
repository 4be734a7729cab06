"""What was published of FIND's interpreters."""

from collections.abc import Iterator
from functools import partial
from typing import Any, NamedTuple

import pandas as pd

from visaudit.ledger.claim import POSITIVE, Claim, Departures, Span
from visaudit.ledger.evidence import Estimate, Evidence, NotRunError
from visaudit.studies.find.published import CAVEAT, PUBLISHED, SOURCE
from visaudit.studies.find.result import MEASURES

_FUNCTIONS = {"numeric": 1000, "strings": 1000, "entities": 200, "relations": 75}
_INTERPRETERS = {"agent": "agent", "exemplars": "exemplars alone", "seeded": "agent with exemplars"}


class _Cell(NamedTuple):
    model: str
    family: str
    measure: str
    interpreter: str


def _row(cell: _Cell, evidence: Evidence) -> "pd.Series[Any]":
    """That of the published model if it was run. Otherwise ours stands beside GPT-4's, and beside no other."""
    rows = evidence.rows("summary", family=cell.family, measure=cell.measure, subset="all")
    rows = rows[rows["source"] != "withheld"].sort_values("source", ascending=False, kind="stable")
    same = rows[rows["interpreter"] == cell.interpreter]
    choices = [same[same["llm"].map(partial(_is_model, cell.model)).astype(bool)]]
    if cell.model == "GPT-4":
        choices += [same, *([rows[rows["interpreter"] == "search"]] * (cell.interpreter == "agent"))]
    if (found := pd.concat(choices)).empty:
        raise NotRunError
    return found.iloc[0]


def _is_model(model: str, name: object) -> bool:
    """A dated snapshot counts, and a successor such as gpt-4o does not."""
    own = str(name).lower().replace(":", "/").rpartition("/")[2]
    return own == model.lower() or own.startswith(tuple(f"{model.lower()}-{end}" for end in ("0", "turbo-0", "hf")))


def _value(cell: _Cell, evidence: Evidence) -> Estimate:
    row = _row(cell, evidence)
    return Estimate(row["value"], (row["low"], row["high"]))


def _departures(cell: _Cell, evidence: Evidence) -> Departures:
    row = _row(cell, evidence)
    if row["interpreter"] == "search":
        return Departures(method=(f"ours is a search with no language model. {CAVEAT}",))
    neurons = cell.family in ("entities", "relations")
    faults = {
        f"the interpreter is {row['llm']}": not _is_model(cell.model, row["llm"]),
        "generated functions": row["source"] != "official",
        f"{row['n']} functions of {_FUNCTIONS[cell.family]:,}": row["n"] < _FUNCTIONS[cell.family],
        f"the neuron is {row['neuron']}": neurons and "vicuna-13b-v1.1" not in str(row["neuron"]),
        f"the judge is {row['judge']}": cell.measure == "unit_test" and not _is_model("GPT-4", row["judge"]),
    }
    return Departures(scale=tuple(fault for fault, found in faults.items() if found))


def _gap(first: _Cell, second: _Cell, evidence: Evidence) -> Estimate:
    return _value(first, evidence).minus(_value(second, evidence))


def find_claims() -> Iterator[Claim]:
    def claim(text: str, published: str, cell: _Cell, other: _Cell | None = None, span: Span | None = None) -> Claim:
        measure = partial(_gap, cell, other) if other else partial(_value, cell)
        return Claim(SOURCE, text, published, "find", measure, partial(_departures, cell), span)

    for model, rates in PUBLISHED.items():
        for key, rate in rates.items():
            cell = _Cell(model, *key)
            text = f"{cell.family.capitalize()}, {MEASURES[cell.measure]}: {model}, {_INTERPRETERS[cell.interpreter]}"
            yield claim(text, f"{rate:.2f}", cell)
    numeric = _Cell("GPT-4", "numeric", "success", "agent")
    yield claim("The agent misses most numeric functions: its success", "below 0.5", numeric, span=Span(high=0.5))
    for family in ("entities", "relations"):
        seeded, alone = (_Cell("GPT-4", family, "unit_test", own) for own in ("seeded", "agent"))
        yield claim(f"Exemplars help the agent on {family}: the gain", "above 0", seeded, alone, POSITIVE)
