"""The `visaudit` command."""

import importlib
import pkgutil
from collections.abc import Sequence
from importlib.metadata import version

from visaudit.cli import commands
from visaudit.cli.exits import Outcome, Parser, run_command
from visaudit.errors import for_terminal


def main(arguments: Sequence[str] | None = None) -> int:
    """Run one command, print what it returns, and return its exit status."""

    def command() -> int:
        options = _parser().parse_args(arguments)
        result = options.run(options)
        text, status = result if isinstance(result, Outcome) else Outcome(result)
        print(for_terminal(text))
        return status

    return run_command(command)


def _parser() -> Parser:
    parser = Parser(prog="visaudit", description="Find out what a vision model relies on.")
    parser.add_argument("--version", action="version", version=f"visaudit {version('visaudit')}")
    subparsers = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for module in pkgutil.iter_modules(commands.__path__):
        importlib.import_module(f"{commands.__name__}.{module.name}").add_commands(subparsers)
    return parser
