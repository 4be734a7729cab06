"""`visaudit-pipeline`, which the Makefile and `dvc.yaml` call."""

import importlib.util
from collections.abc import Sequence
from pathlib import Path

from visaudit.cli.exits import Parser, run_command
from visaudit.errors import InputError, missing_extra
from visaudit.pipeline.stages import STAGE_MODULES


def main(arguments: Sequence[str] | None = None) -> int:
    return run_command(lambda: _dispatch(arguments))


def _dispatch(arguments: Sequence[str] | None) -> int | None:
    if not all(map(importlib.util.find_spec, ("dvc", "psutil", "ruamel"))):
        raise missing_extra("the pipeline", "pipeline", "dvc psutil ruamel.yaml")
    from visaudit.pipeline.guard import require_named
    from visaudit.pipeline.run import Run
    from visaudit.pipeline.runner import TARGETS, reproduce

    parser = Parser(prog="visaudit-pipeline", description="Internal: use the make targets or dvc repro.")
    commands = parser.add_subparsers(dest="command", required=True)
    for command, names in (("make", TARGETS), ("stage", STAGE_MODULES)):
        subparser = commands.add_parser(command)
        subparser.add_argument("name", choices=names)
        subparser.add_argument("profile")
    commands.add_parser("refuse")
    options = parser.parse_args(arguments)

    if options.command == "refuse":
        raise InputError(
            "with no stage named, DVC would run every profile, the paper one included. "
            "Name one, as in 'dvc repro figures@demo', or use 'make reproduce'"
        )
    run = Run.open(Path.cwd(), options.profile)
    if options.command == "make":
        return reproduce(run, TARGETS[options.name])
    require_named(run)
    # Imported on demand, since most stages need neither torch nor matplotlib.
    module = importlib.import_module(f"visaudit.pipeline.stages.{STAGE_MODULES[options.name]}")
    return getattr(module, options.name)(run)
