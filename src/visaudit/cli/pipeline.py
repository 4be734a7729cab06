"""`visaudit-pipeline`, which the Makefile and `dvc.yaml` call."""

import importlib.util
import os
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from visaudit.cli.exits import Parser, run_command
from visaudit.errors import InputError, missing_extra
from visaudit.pipeline.stages import STAGE_MODULES, stage_function

if TYPE_CHECKING:
    from visaudit.pipeline.run import Run

_WITHOUT_EXPERIMENTS = ("push", "pull", "preflight", "redraw", "claims")
_IN_DOCKER = ("docker-build", "docker-reproduce", "docker-shell")


def main(arguments: Sequence[str] | None = None) -> int:
    return run_command(lambda: _dispatch(arguments))


def _dispatch(arguments: Sequence[str] | None) -> int | None:
    if not all(map(importlib.util.find_spec, ("dvc", "psutil", "ruamel"))):
        raise missing_extra("the pipeline", "pipeline", "dvc psutil ruamel.yaml")
    from visaudit.pipeline.run import Run
    from visaudit.pipeline.runner import TARGETS

    parser = Parser(prog="visaudit-pipeline", description="Internal: use the make targets or dvc repro.")
    commands = parser.add_subparsers(dest="command", required=True)
    for command, names in (("make", [*TARGETS, *_WITHOUT_EXPERIMENTS, *_IN_DOCKER]), ("stage", list(STAGE_MODULES))):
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
    return _make(run, options.name) if options.command == "make" else _stage(run, options.name)


def _stage(run: "Run", name: str) -> int:
    from visaudit.pipeline.guard import require_named
    from visaudit.pipeline.locks import holding
    from visaudit.pipeline.provenance import record_provenance

    require_named(run)
    with holding(run.root, f"{name}@{run.profile}"):
        stage_function(name)(run)
        record_provenance(run, name)
    return 0


def _make(run: "Run", target: str) -> int | None:
    from visaudit.pipeline import container, redraw, remote, runner

    match target:
        case "push" | "pull":
            (remote.push if target == "push" else remote.pull)(run, os.environ.get("VISAUDIT_REMOTE"))
        case "preflight":
            from visaudit.pipeline.preflight.report import preflight

            preflight(run)
        case "redraw":
            redraw.redraw(run, os.environ.get("VISAUDIT_FIGURE"))
        case "claims":
            redraw.claims(run)
        case "docker-build":
            container.build(run)
        case "docker-reproduce" | "docker-shell":
            return (container.reproduce if target == "docker-reproduce" else container.shell)(run)
        case _:
            return runner.reproduce(run, runner.TARGETS[target])
    return None
