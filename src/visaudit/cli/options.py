"""What the commands' options have in common."""

import argparse
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

from visaudit.cli.exits import Parser

DEFAULT_ENCODER = "hf:google/siglip-base-patch16-224"

AddOption = Callable[..., Any]
Command = Callable[[argparse.Namespace], str]


class Study:
    """A group of commands. Each imports its study only when it runs, which keeps `--help` quick."""

    def __init__(self, studies: "argparse._SubParsersAction[Parser]", name: str, purpose: str) -> None:
        self._commands = studies.add_parser(name, help=purpose).add_subparsers(metavar="COMMAND", required=True)

    def command(self, name: str, purpose: str, run: Command, *out_aliases: str, out_default: str = "") -> AddOption:
        """`out_default` says where results go without --out, for a command that needs none."""
        parser = self._commands.add_parser(name, help=purpose, description=purpose, allow_abbrev=False)
        parser.set_defaults(run=run)

        def add(*names: str, help: str, **options: Any) -> None:
            shown = options.get("default") is not None and options["default"] is not False
            parser.add_argument(*names, help=help + " (default: %(default)s)" * shown, **options)

        where = "folder for the results" + f" (default: {out_default})" * bool(out_default)
        add("--out", *out_aliases, type=Path, required=not out_default, metavar="DIR", help=where)
        add("--seed", type=at_least(0), default=0, help="of everything that is random")
        return add


def use_device(device: str | None) -> None:
    if device:
        os.environ["VISAUDIT_DEVICE"] = f"cuda:{device}" if device.isdecimal() else device


def at_least(minimum: int) -> Callable[[str], int]:
    def whole_number(text: str) -> int:
        if not text.isdecimal() or int(text) < minimum:
            raise argparse.ArgumentTypeError(f"'{text}' is not a whole number of {minimum} or more")
        return int(text)

    return whole_number
