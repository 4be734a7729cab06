"""`visaudit doctor`."""

import argparse
from pathlib import Path

from visaudit.cli.options import Commands, add_command


def add_commands(commands: Commands) -> None:
    """Add `visaudit doctor`."""
    purpose = "report the device, cached models, keys, datasets and container engine"
    add = add_command(commands, "doctor", purpose, _doctor, writes=False)
    add("--data", type=Path, metavar="DIR", help="the datasets' folder, if not VISAUDIT_DATA or data/")


def _doctor(options: argparse.Namespace) -> str:
    from visaudit.audit.doctor import diagnose

    return diagnose(options.data)
