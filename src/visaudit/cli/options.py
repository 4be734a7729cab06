"""What the commands' options have in common."""

import argparse
import os
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, TypeAlias

from visaudit.cli.exits import Outcome, Parser

DEFAULT_ENCODER = "hf:google/siglip-base-patch16-224"

AddOption = Callable[..., Any]
Command = Callable[[argparse.Namespace], str | Outcome]
Commands: TypeAlias = "argparse._SubParsersAction[Parser]"


def add_command(
    commands: Commands,
    name: str,
    purpose: str,
    run: Command,
    *out_aliases: str,
    out_default: str = "",
    writes: bool = True,
) -> AddOption:
    """`run` imports its study only when it is called, which keeps `--help` quick.

    `out_default` says where results go without --out, for a command that needs none.
    """
    parser = commands.add_parser(name, help=purpose, description=purpose, allow_abbrev=False)
    parser.set_defaults(run=run)

    def add(*names: str, help: str, **options: Any) -> None:
        shown = options.get("default") is not None and options["default"] is not False
        parser.add_argument(*names, help=help + " (default: %(default)s)" * shown, **options)

    if writes:
        where = "folder to write to" + f" (default: {out_default})" * bool(out_default)
        add("--out", *out_aliases, type=Path, required=not out_default, metavar="DIR", help=where)
    add("--seed", type=at_least(0), default=0, help="of everything that is random")
    return add


class Study:
    """A group of commands."""

    def __init__(self, studies: Commands, name: str, purpose: str) -> None:
        commands = studies.add_parser(name, help=purpose).add_subparsers(metavar="COMMAND", required=True)
        self.command = partial(add_command, commands)


def use_device(device: str | None) -> None:
    if device:
        os.environ["VISAUDIT_DEVICE"] = f"cuda:{device}" if device.isdecimal() else device


def at_least(minimum: int) -> Callable[[str], int]:
    def whole_number(text: str) -> int:
        if not text.isdecimal() or int(text) < minimum:
            raise argparse.ArgumentTypeError(f"'{text}' is not a whole number of {minimum} or more")
        return int(text)

    return whole_number
