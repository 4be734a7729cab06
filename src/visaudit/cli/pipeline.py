"""`visaudit-pipeline`, which the Makefile and `dvc.yaml` call."""

import importlib.util
import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from visaudit.cli.exits import BAD_INPUT, Parser, run_command
from visaudit.errors import InputError, missing_extra

if TYPE_CHECKING:
    from visaudit.pipeline.run import Run

_WITHOUT_EXPERIMENTS = ("push", "pull", "preflight", "redraw", "claims")
_IN_DOCKER = ("docker-build", "docker-reproduce", "docker-shell")


def main(arguments: Sequence[str] | None = None) -> int:
    """Run one make target or one stage, and return the exit status."""
    return run_command(lambda: _dispatch(arguments))


def _dispatch(arguments: Sequence[str] | None) -> int | None:
    if not all(map(importlib.util.find_spec, ("dvc", "psutil", "ruamel"))):
        raise missing_extra("the pipeline", "pipeline", "dvc psutil ruamel.yaml")
    from visaudit.pipeline import definition, jobs, runner
    from visaudit.pipeline.reproduction import StageError
    from visaudit.pipeline.run import Run, find_checkout

    parser = Parser(prog="visaudit-pipeline", description="Internal: use the make targets or dvc repro.")
    commands = parser.add_subparsers(dest="command", required=True)
    targets = [*runner.final_stages(), *_WITHOUT_EXPERIMENTS, *_IN_DOCKER]
    for command, names in (("make", targets), ("stage", list(definition.stage_definitions()))):
        subparser = commands.add_parser(command)
        subparser.add_argument("name", choices=names)
        subparser.add_argument("profile")
    for command in ("stages", "pins", "refuse"):
        commands.add_parser(command)
    job = commands.add_parser("job")
    for name, kind in ("number", int), ("claims", Path), ("profile", str):
        job.add_argument(name, type=kind)
    options = parser.parse_args(arguments)

    match options.command:
        case "make":
            with suppress(StageError):
                return _make(Run.open(Path.cwd(), options.profile), options.name)
            return BAD_INPUT
        case "job":
            with suppress(StageError):
                jobs.work_as_job(Run.open(Path.cwd(), options.profile), options.number, options.claims)
                return None
            return BAD_INPUT
        case "stage":
            _stage(Run.open(Path.cwd(), options.profile), options.name)
        case "stages":
            definition.write_definition(find_checkout(Path.cwd()))
        case "pins":
            definition.write_pins(find_checkout(Path.cwd()))
        case _:
            raise InputError(
                "with no stage named, DVC would run every profile, the paper one included. "
                "Name one, as in 'dvc repro figures@demo', or use 'make reproduce'"
            )
    return None


def _stage(run: "Run", name: str) -> None:
    from visaudit.pipeline.definition import stage_definitions
    from visaudit.pipeline.guard import holding, require_named
    from visaudit.pipeline.provenance import record_provenance
    from visaudit.pipeline.ray_tasks import finish_on_ray

    require_named(run)
    if address := os.environ.get("VISAUDIT_RAY"):
        run = replace(run, executor=partial(finish_on_ray, address))
    with holding(run.root, f"{name}@{run.profile}"):
        stage_definitions()[name].load()(run)
        record_provenance(run, name)


def _make(run: "Run", target: str) -> int | None:
    from visaudit.pipeline import remote, runner

    match target:
        case "push" | "pull":
            (remote.push if target == "push" else remote.pull)(run, os.environ.get("VISAUDIT_REMOTE"))
        case "preflight":
            from visaudit.pipeline.preflight import preflight

            preflight(run)
        case "redraw":
            runner.redraw(run, os.environ.get("VISAUDIT_FIGURE"))
        case "claims":
            runner.judge_claims(run)
        case _ if target in _IN_DOCKER:
            from visaudit.pipeline import container

            if target == "docker-build":
                container.build(run)
            else:
                return (container.reproduce if target == "docker-reproduce" else container.shell)(run)
        case _:
            runner.reproduce(run, runner.final_stages()[target])
    return None
