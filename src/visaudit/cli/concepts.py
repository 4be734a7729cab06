"""`visaudit concepts`."""

from visaudit.cli.options import Study


def add_commands(study: Study) -> None:
    pass
