"""The command `visaudit data fetch`."""

import argparse
import os
from pathlib import Path

from visaudit.cli.options import CommandGroup, Commands
from visaudit.data.datasets import DATASET_NAMES


def add_commands(commands: Commands) -> None:
    """Add the commands of `visaudit data`."""
    group = CommandGroup(commands, "data", "get the real datasets")
    purpose = "download datasets from their publishers, or print the steps for those that need a person"
    add = group.command("fetch", purpose, _fetch, "--data", out_default="VISAUDIT_DATA, or else data")
    add("names", nargs="*", metavar="NAME", help=f"any of {', '.join(DATASET_NAMES)}, flickr8k; or none for all")
    add("--mirror", metavar="URL", help="a web folder that holds the publishers' archives (or set VISAUDIT_MIRROR)")


def _fetch(options: argparse.Namespace) -> str:
    from visaudit.data.datasets.fetch import fetch_datasets

    return fetch_datasets(options.names, options.out or Path(os.environ.get("VISAUDIT_DATA") or "data"), options.mirror)
