"""Every released command, option, make target and Python signature is still there, and means the same."""

import pytest
from released import surface
from released.surface import differences, snapshot

import visaudit
from visaudit.cli.main import main

COMMANDS, SIGNATURES = snapshot("commands"), snapshot("signatures")


@pytest.fixture(scope="module")
def commands():
    return surface.commands()


@pytest.mark.parametrize("command", COMMANDS)
def test_a_command_takes_what_it_took(command, commands):
    released, now = COMMANDS[command], commands[command]
    assert released.keys() - now.keys() == set()
    for name, old in released.items():
        new = now[name]
        assert differences({key: old[key] for key in ("default", "const", "accumulates")}, new, path=name) == []
        optional_form = {None: "?", "+": "*"}.get(old["nargs"], old["nargs"])
        assert new["nargs"] in (old["nargs"], old["nargs"] if name.startswith("-") else optional_form), name
        assert set(old["aliases"]) <= set(new["aliases"]), name
        if new["choices"] is not None:
            assert old["choices"] is not None and set(old["choices"]) <= set(new["choices"]), name
    required = {name for name, old in released.items() if old["required"]}
    assert [name for name, new in now.items() if new["required"] and not required & {name, *new["aliases"]}] == []


def test_the_make_targets_are_there():
    assert set(snapshot("make_targets")) - set(surface.make_targets()) == set()


@pytest.mark.parametrize("name", SIGNATURES)
def test_a_function_takes_what_it_took(name):
    released, now = SIGNATURES[name], surface.signatures()[name]
    assert differences(released, now) == []
    assert [parameter for parameter in now if parameter in released] == list(released)
    positional = [parameter for parameter, old in released.items() if old["kind"].startswith("POSITIONAL")]
    assert list(now)[: len(positional)] == positional
    added = {parameter: new for parameter, new in now.items() if parameter not in released}
    assert all("default" in new or new["kind"].startswith("VAR_") for new in added.values()), added


@pytest.mark.parametrize("command", ["", "audit", "explain arrays absent.npz --out out", "doctor --no-such-option"])
def test_bad_input_gives_status_2_and_one_line(command, capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert main(command.split()) == 2
    assert len(capsys.readouterr().err.splitlines()) == 1
    assert list(tmp_path.iterdir()) == []


def test_bad_input_to_a_function_raises_input_error():
    with pytest.raises(visaudit.InputError):
        visaudit.interpret(abs, seed=-1)
    assert issubclass(visaudit.InputError, ValueError)
