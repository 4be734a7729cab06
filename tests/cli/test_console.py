"""What the commands print is safe for a terminal, in any encoding."""

import argparse
import io
import sys
import warnings

import pandas as pd
import pytest

from visaudit.cli import main as cli
from visaudit.errors import InputError
from visaudit.plotting.style import figure
from visaudit.progress import announce, progress_bar

NAME, ESCAPED = "red\x1b[2J\x9b\r\x07\u202e\udcff", r"red\x1b[2J\x9b\r\x07\u202e\udcff"


def commands(parser, words=()):
    yield words
    for action in parser._actions:
        if isinstance(action, argparse._SubParsersAction):
            for word, inner in action.choices.items():
                yield from commands(inner, (*words, word))


def console(monkeypatch, encoding):
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(written := io.BytesIO(), encoding, write_through=True))
    return written


def run(monkeypatch, command):
    (parser := argparse.ArgumentParser()).set_defaults(run=command)
    monkeypatch.setattr(cli, "_parser", lambda: parser)
    return cli.main([])


@pytest.mark.parametrize("encoding", ["ascii", "cp437", "cp1252", "cp932"])
def test_every_help_and_any_name_can_be_shown(monkeypatch, encoding):
    written, parser = console(monkeypatch, encoding), cli._parser()
    monkeypatch.setattr(cli, "_parser", lambda: parser)
    for words in commands(parser):
        with pytest.raises(SystemExit, match="0"):
            cli.main([*words, "--help"])
    assert run(monkeypatch, lambda _: "−3 for 고양이") == 0
    shown = written.getvalue().decode(encoding)
    assert shown.count("usage:") == len(list(commands(parser))) > 20 and "features for l" in " ".join(shown.split())
    assert shown.endswith("3 for \\uace0\\uc591\\uc774\n")


@pytest.mark.parametrize("fault", [None, InputError, OSError])
def test_a_control_character_is_escaped_in_results_notes_and_errors(monkeypatch, capsys, fault):
    def command(_):
        announce(f"note on {NAME}")
        if fault:
            raise fault(NAME.replace("\r", "\\r"))
        return f"first line\n{NAME} and 犬\u3000猫"

    run(monkeypatch, command)
    shown = "".join(capsys.readouterr())
    assert shown.count(ESCAPED) == 2 and (fault or ("first line\n" in shown and "犬\u3000猫" in shown))


def test_a_control_character_is_escaped_in_progress_tracebacks_and_figures():
    with progress_bar(NAME, 2, "images") as bar:
        assert ESCAPED in str(bar)
    assert str(InputError(NAME)) == ESCAPED
    with warnings.catch_warnings(record=True, action="always") as raised:
        out = {}
        with figure(out, "plot", pd.DataFrame(), title="red\x1b[2J", note="\x07", size=(2, 2)):
            pass
    assert "plot.png" in out and all(str(warning.message).isprintable() for warning in raised)
