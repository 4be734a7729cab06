"""Runs one part of the benchmark, and writes `functions.parquet` and `summary.json`."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import visaudit.studies.find.method
from visaudit.agents.connection import is_hosted
from visaudit.errors import InputError
from visaudit.store.atomic import atomic_entries, require_writable_folder
from visaudit.store.files import tree_hash
from visaudit.store.formats import FIND_SUMMARY, write_result
from visaudit.store.journal import Journal
from visaudit.studies.find.backends import Backends, full_name
from visaudit.studies.find.method.cases import Function
from visaudit.studies.find.method.numeric.functions import rebuild_numeric
from visaudit.studies.find.method.results import ALL, HEADLINE, Attempt, summarise
from visaudit.studies.find.method.study import evaluate, generate
from visaudit.studies.find.records import read_neurons, read_numeric
from visaudit.studies.find.settings import CONVERSATIONS_AT_ONCE, FindPart
from visaudit.studies.find.turns import Turns, cores, processes

_FEWEST_FOR_PROCESSES = 100


def run_part(part: FindPart, official: Path | None, out: Path, log: Journal, seed: int) -> dict[str, Any]:
    """Returns the summary. Run again over the same log, it repeats no finished search and pays for no reply twice."""
    require_writable_folder(out)
    functions = _official(part, official) if part.source == "official" else generate(part, seed)
    hosted = [model for model in part.models if is_hosted(model)]
    for model in () if log.replaying else hosted:
        part.key(model.partition(":")[0])
    if part.models:
        backends = Backends(part, log, turns := Turns())
        done = turns.map(
            lambda own: evaluate(own, part, seed, replace(backends, function=own.name)),
            functions,
            (part.workers or CONVERSATIONS_AT_ONCE) if hosted else 1,
        )
    else:
        done = _without_models(functions, part, log, seed)
    return _write([attempt for own in done for attempt in own], part, seed, out)


def _official(part: FindPart, folder: Path | None) -> Sequence[Function]:
    if folder is None:
        raise InputError(f"the official {part.family} functions need FIND's records. Name their folder")
    functions: Sequence[Function]
    if part.family == "numeric":
        functions = [rebuild_numeric(record, part.as_executed) for record in read_numeric(folder)]
    else:
        functions = read_neurons(folder, part.family)
    # Ids are grouped by difficulty, so the first few would not be a fair sample.
    count = min(part.functions or len(functions), len(functions))
    return [functions[(2 * place + 1) * len(functions) // (2 * count)] for place in range(count)]


def _without_models(functions: Sequence[Function], part: FindPart, log: Journal, seed: int) -> list[list[Attempt]]:
    workers = part.workers or (cores() if len(functions) >= _FEWEST_FOR_PROCESSES else 1)
    # Attempts are taken from the log only if the same code made them.
    same = [tree_hash(Path(visaudit.studies.find.method.__file__).parent), part.interpreters, part.queries, seed]
    turns = Turns()
    with processes(workers) as pool:

        def compute(function: Function) -> list[dict[str, Any]]:
            work = partial(evaluate, function, part, seed)
            return list(map(vars, work() if workers == 1 else turns.waiting(pool.submit(work).result)))

        def logged(function: Function) -> list[Attempt]:
            rows = log.call("attempts", [*same, repr(function)], partial(compute, function), paid=True)
            return [Attempt(**row) for row in rows]

        return turns.map(logged, functions, 1 if workers == 1 else 2 * workers)


def _write(attempts: Sequence[Attempt], part: FindPart, seed: int, out: Path) -> dict[str, Any]:
    details = {
        "family": part.family,
        "source": part.source,
        "llm": full_name(part.llm) if part.conversations else None,
        "neuron": full_name(part.neuron_model),
        "judge": full_name(part.judge_name),
        "query_budget": part.queries,
        "seed": seed,
    }
    measures, headline = summarise(attempts), HEADLINE[part.family]
    rates = {own.interpreter: own for own in measures if (own.subset, own.measure) == (ALL, headline)}
    first = rates[part.interpreters[0]]
    summary = {
        "functions": first.n,
        "success_rate": first.value,
        "success_interval": [first.low, first.high],
        "success_measure": headline,
        "interpreter": first.interpreter,
        "control_rate": rates["control"].value if "control" in rates else None,
        **details,
        "measures": [own._asdict() for own in measures],
    }
    with atomic_entries(out) as scratch:
        write_result(scratch, "functions", list(map(vars, attempts)), details)
        FIND_SUMMARY.write_json(scratch / "summary.json", summary)
    return summary
