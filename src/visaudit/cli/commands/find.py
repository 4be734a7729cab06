"""`visaudit find`."""

import argparse
from pathlib import Path

from visaudit.cli.options import (
    AddOption,
    CommandGroup,
    Commands,
    add_device_option,
    at_least,
    hosted,
    use_device,
)

_FAMILIES = ["numeric", "strings", "entities", "relations"]


def add_commands(commands: Commands) -> None:
    """Add the commands of `visaudit find`."""
    study = CommandGroup(commands, "find", "what does a black-box function compute?")
    add = study.command("run", "score an interpreter on the FIND benchmark", _run)
    add("--family", required=True, choices=_FAMILIES, help="of functions")
    add("--official", type=Path, metavar="DIR", help="FIND's records; otherwise functions are generated")
    add("--withheld", action="store_true", help="generate from families that the default interpreter does not know")
    add("--functions", type=at_least(1), metavar="N", help="how many; otherwise all, or as many as FIND has")
    add(
        "--interpreter",
        choices=["search", "agent", "exemplars", "seeded", "control"],
        default="search",
        help="agent, exemplars and seeded are a language model",
    )
    _budget_options(add)
    add(
        "--neuron", metavar="MODEL", help="behind the neurons: hf:NAME, encoder:NAME, anthropic[:MODEL], openai[:MODEL]"
    )
    add("--judge", metavar="MODEL", help="of unit tests: code, encoder:NAME, anthropic[:MODEL] or openai[:MODEL]")
    add("--as-written", action="store_true", help="rebuild official formulas without their scripts' two deviations")
    add("--workers", type=at_least(1), metavar="N", help="processes, or conversations at once")
    add_device_option(add)
    add("--replay", action="store_true", help="repeat a finished run from its log, with no model, key or network")

    add = study.command("describe", "interpret a Python function of your own", _describe)
    add("function", metavar="FILE.py:FUNCTION", help="of one number or one string")
    add("--family", choices=_FAMILIES, default="numeric", help="what it takes and gives")
    add("--interpreter", choices=["search", "agent"], default="search", help="agent is a language model")
    add("--span", type=float, nargs=2, default=[-128, 128], metavar=("LOW", "HIGH"), help="of numeric inputs")
    add("--call-timeout", type=float, default=2.0, metavar="SECONDS", help="after which a call counts as hanging")
    _budget_options(add)


def _budget_options(add: AddOption) -> None:
    add("--queries", type=at_least(20), default=200, metavar="N", help="most inputs to try on a function")
    add("--llm", type=hosted, default="anthropic", metavar="MODEL", help="anthropic[:MODEL] or openai[:MODEL]")
    add("--turns", type=at_least(2), default=21, metavar="N", help="most turns of a language model on a function")
    add("--max-tokens", type=at_least(1), default=300_000, metavar="N", help="read and written, on a function")
    add("--base-url", metavar="URL", help="of a server that speaks OpenAI's API, ending in /v1")
    add("--timeout", type=float, default=300.0, metavar="SECONDS", help="for each request to a hosted model")
    add("--retries", type=at_least(0), default=5, metavar="N", help="of a request that is refused for load")


def _run(options: argparse.Namespace) -> str:
    from visaudit.errors import InputError
    from visaudit.store.atomic import atomic_entries
    from visaudit.store.journal import Journal
    from visaudit.studies.find.figures.all import OPTIONAL_FILES, report_find
    from visaudit.studies.find.figures.sentences import part_sentences
    from visaudit.studies.find.run import run_part
    from visaudit.studies.find.settings import FindPart

    if options.official and options.withheld:
        raise InputError("withheld families are generated. Leave out --official or --withheld")
    derived = {
        "source": "official" if options.official else "withheld" if options.withheld else "generated",
        "interpreters": list(dict.fromkeys([options.interpreter, "control"])),
        "as_executed": not options.as_written,
    }
    part = FindPart.from_flags(vars(options) | derived)
    use_device(options.device)
    summary = run_part(part, options.official, options.out, Journal(options.out / "log", options.replay), options.seed)
    with atomic_entries(options.out / "figures", OPTIONAL_FILES) as figures:
        report_find({f"{part.source} {part.family}": options.out}, figures)
    return "\n".join([*part_sentences(summary), f"Answers, figures and summary.json are in {options.out}"])


def _describe(options: argparse.Namespace) -> str:
    from visaudit.studies.find.figures.interpretation import interpretation_sentences
    from visaudit.studies.find.own_function import interpret_own
    from visaudit.studies.find.settings import OwnFunction

    result = interpret_own(options.function, OwnFunction.from_flags(vars(options)), options.seed, options.out)
    return "\n".join([*interpretation_sentences(result), f"Written to {options.out / 'interpretation.json'}"])
