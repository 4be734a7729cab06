"""`visaudit`."""

from collections.abc import Sequence
from importlib.metadata import version

from visaudit.cli import explain, leakage, reliance
from visaudit.cli.exits import Parser, run_command
from visaudit.cli.options import Study


def main(arguments: Sequence[str] | None = None) -> int:
    def command() -> None:
        options = _parser().parse_args(arguments)
        print(options.run(options))

    return run_command(command)


def _parser() -> Parser:
    parser = Parser(prog="visaudit", description="Find out what a vision model relies on.")
    parser.add_argument("--version", action="version", version=f"visaudit {version('visaudit')}")
    studies = parser.add_subparsers(title="studies", metavar="STUDY", required=True)
    reliance.add_commands(Study(studies, "reliance", "which visual attribute does a model rely on?"))
    explain.add_commands(Study(studies, "explain", "which concepts explain its behaviour?"))
    leakage.add_commands(Study(studies, "leakage", "does its concept bottleneck tell the truth?"))
    return parser
