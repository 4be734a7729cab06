"""Runs one part of the FIND benchmark (Schwettmann et al. 2023), or describes a user's function."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

from visaudit.agents.connection import is_hosted
from visaudit.agents.providers import HostedChat, full_name
from visaudit.agents.replay import RecordedChat
from visaudit.cores import cores
from visaudit.errors import InputError
from visaudit.store.files import tree_hash
from visaudit.store.journal import Journal
from visaudit.studies.find.backends import Backends, hosted_chat
from visaudit.studies.find.concurrency import CooperativeThreads, processes
from visaudit.studies.find.method.attempts import Attempt, summarise
from visaudit.studies.find.method.benchmark import evaluate, generate
from visaudit.studies.find.method.functions import Function
from visaudit.studies.find.method.interpreters import describe_unknown
from visaudit.studies.find.method.numeric.functions import rebuild_numeric
from visaudit.studies.find.records import read_neurons, read_numeric
from visaudit.studies.find.result import FindResult, Interpretation
from visaudit.studies.find.settings import CONVERSATIONS_AT_ONCE, DescribeSettings, FindPart
from visaudit.studies.find.user_function import open_function

_FEWEST_FOR_PROCESSES = 100
# The hash of the method's source in the first release, whose logs use it in their keys and do not record it.
_FIRST_RELEASE_HASH = "4026060ae5f4d17d8aad740840dd51e7c949bb670a5409bc072ff873ace277e4"


def run(official: Path | None, part: FindPart, seed: int, log: Journal) -> FindResult:
    """Score the part's interpreters on its functions. `official` is the folder of FIND's records, if it needs them.

    A second run over the same log repeats no finished search and pays for no reply twice.
    """
    functions = _official(part, official) if part.source == "official" else generate(part, seed)
    evaluate_all = _with_models if part.models else _without_models
    attempts = tuple(chain.from_iterable(evaluate_all(functions, part, log, seed)))
    return FindResult(
        family=part.family,
        source=part.source,
        llm=full_name(part.llm) if part.conversations else None,
        neuron=full_name(part.neuron_model),
        judge=full_name(part.judge_name),
        query_budget=part.queries,
        seed=seed,
        attempts=attempts,
        measures=tuple(summarise(attempts)),
    )


def describe(
    function: str | Callable[[Any], Any], settings: DescribeSettings, seed: int, log: Journal | None
) -> Interpretation:
    """Interpret a callable, or `FILE.py:FUNCTION`. With a log, a second run pays for no reply twice."""
    hosted = HostedChat(settings.llm, settings)
    chat = hosted if log is None else RecordedChat(log, hosted.spec, hosted)
    with open_function(function, settings) as box:
        answer, check, observations = describe_unknown(box, settings, seed, chat)
    return Interpretation(
        **vars(answer), check=check, observations=tuple(observations), family=settings.family, seed=seed
    )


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


def _with_models(functions: Sequence[Function], part: FindPart, log: Journal, seed: int) -> list[list[Attempt]]:
    hosted = [model for model in part.models if is_hosted(model)]
    for model in () if log.replaying else hosted:
        chat = hosted_chat(part, model)
        chat.connection.key(chat.provider)  # A missing key is refused before any work is done.
    backends = Backends(part, log, threads := CooperativeThreads())
    return threads.map(
        lambda function: evaluate(function, part, seed, replace(backends, function=function.name)),
        functions,
        (part.workers or CONVERSATIONS_AT_ONCE) if hosted else 1,
    )


def _without_models(functions: Sequence[Function], part: FindPart, log: Journal, seed: int) -> list[list[Attempt]]:
    workers = part.workers or (cores() if len(functions) >= _FEWEST_FOR_PROCESSES else 1)
    options = [part.interpreters, part.queries, seed]
    key, threads = [_method_hash(log, options), *options], CooperativeThreads()
    with processes(workers) as pool:

        def compute(function: Function) -> list[dict[str, Any]]:
            work = partial(evaluate, function, part, seed)
            return list(map(vars, work() if workers == 1 else threads.waiting(pool.submit(work).result)))

        def logged(function: Function) -> list[Attempt]:
            rows = log.call("attempts", [*key, repr(function)], partial(compute, function), paid=True)
            return [Attempt(**row) for row in rows]

        return threads.map(logged, functions, 1 if workers == 1 else 2 * workers)


def _method_hash(log: Journal, options: Sequence[object]) -> str:
    """Return the hash of the code whose attempts may be taken from the log.

    A resumed run takes only those that today's code made. A replay takes those of the code that wrote the log.
    """
    try:
        return log.call("method", options, partial(tree_hash, Path(__file__).with_name("method")), paid=False)
    except InputError:
        if not log.replaying:
            raise
        return _FIRST_RELEASE_HASH
