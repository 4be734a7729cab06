"""`visaudit`."""

import sys
from collections.abc import Sequence
from importlib.metadata import version

from visaudit.cli import audit, concepts, data, explain, find, leakage, reliance
from visaudit.cli.exits import Outcome, Parser, run_command
from visaudit.cli.options import Study


def main(arguments: Sequence[str] | None = None) -> int:
    def command() -> int:
        options = _parser().parse_args(arguments)
        result = options.run(options)
        text, status = result if isinstance(result, Outcome) else Outcome(result)
        # A console that cannot show a name must not turn a finished run into a failed one.
        print(text.encode(encoding := sys.stdout.encoding or "utf-8", "replace").decode(encoding))
        return status

    return run_command(command)


def _parser() -> Parser:
    parser = Parser(prog="visaudit", description="Find out what a vision model relies on.")
    parser.add_argument("--version", action="version", version=f"visaudit {version('visaudit')}")
    studies = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    audit.add_audit(studies)
    reliance.add_commands(Study(studies, "reliance", "which visual attribute does a model rely on?"))
    explain.add_commands(Study(studies, "explain", "which concepts explain its behaviour?"))
    leakage.add_commands(Study(studies, "leakage", "does its concept bottleneck tell the truth?"))
    concepts.add_commands(Study(studies, "concepts", "does a concept explanation deserve belief?"))
    find.add_commands(Study(studies, "find", "what does a black-box function compute?"))
    data.add_commands(Study(studies, "data", "get the real datasets"))
    audit.add_doctor(studies)
    return parser
